// Counting, selecting, merging and sorting. Keys rise, and NaN is the greatest. An output must not overlap an input
// unless a function says otherwise.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/comparison.tg.hpp>
#include <tegula/kernels/operand.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>
#include <type_traits>

namespace tegula {

/// A sort has two kinds of step, each with a tiling. One whose `block` is 0 comes from the library's table.
struct SortTiling {
  Tiling first;
  Tiling rest;
};

namespace detail::untyped {

void histogram(const Stream&, const Argument& samples, const Argument& counts, std::int64_t n, std::int64_t bins,
               const Tiling&);
void select_if(const Stream&, const Argument& in, Comparison, const Argument& bound, const Argument& out,
               const Argument& kept, std::int64_t n, const Tiling&);
void select_flagged(const Stream&, const Argument& in, const Argument& flags, const Argument& out, const Argument& kept,
                    std::int64_t n, const Tiling&);
void merge(const Stream&, const Argument& a, const Argument& b, const Argument& out, std::int64_t a_count,
           std::int64_t b_count, const Tiling&);
void merge_lists(const Stream&, const Argument& in, const Argument& starts, const Argument& out, std::int64_t lists,
                 std::int64_t n, const Tiling&);
void radix_sort(const Stream&, const Argument& in, const Argument& out, std::int64_t n, const SortTiling&);
void radix_sort_pairs(const Stream&, const Argument& keys_in, const Argument& values_in, const Argument& keys_out,
                      const Argument& values_out, std::int64_t n, const SortTiling&);
void merge_sort(const Stream&, const Argument& in, const Argument& out, std::int64_t n, const SortTiling&);
void sample_sort(const Stream&, const Argument& in, const Argument& out, std::int64_t n, const SortTiling&);

}  // namespace detail::untyped

namespace detail {

/// Numbers of 16, 32 or 64 bits.
template <class Memory>
concept Keys = Numbers<Memory> && sizeof(Behind<Memory>) >= 2;

}  // namespace detail

/// counts[v] = how many samples are v, for v in [0, bins). Other samples are not counted.
template <detail::Integers In, detail::Integers Out>
void histogram(const Stream& stream, const In& samples, const Out& counts, std::int64_t n, std::int64_t bins,
               const Tiling& tiling = {}) {
  static_assert(sizeof(detail::Behind<Out>) >= 4, "counts are 32- or 64-bit integers");
  detail::untyped::histogram(stream, detail::InputLike<In>(samples), detail::OutputLike<Out>(counts), n, bins, tiling);
}

/// Copies each in[i] for which `in[i] how bound` holds to the front of `out`, in order, and sets *kept to their number.
/// `out` has room for n. The comparison is of exact values, whatever the type of `bound`.
template <detail::Numbers Out>
void select_if(const Stream& stream, detail::InputLike<Out> in, Comparison how, const detail::ExactNumber& bound,
               const Out& out, PointerParameter<std::int64_t> kept, std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::select_if(stream, in, how, bound.value, detail::OutputLike<Out>(out), kept, n, tiling);
}

/// The same for each in[i] whose flags[i] is not 0.
template <detail::Numbers Out>
void select_flagged(const Stream& stream, detail::InputLike<Out> in, PointerParameter<const std::uint8_t> flags,
                    const Out& out, PointerParameter<std::int64_t> kept, std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::select_flagged(stream, in, flags, detail::OutputLike<Out>(out), kept, n, tiling);
}

/// Two sorted lists as one. Of equal keys, those of `a` come first.
template <detail::Numbers Out>
void merge(const Stream& stream, detail::InputLike<Out> a, detail::InputLike<Out> b, const Out& out,
           std::int64_t a_count, std::int64_t b_count, const Tiling& tiling = {}) {
  detail::untyped::merge(stream, a, b, detail::OutputLike<Out>(out), a_count, b_count, tiling);
}

/// Sorted lists that lie end to end in `in`, n keys in all, as one. List k starts at starts[k], which is in device
/// memory. Of equal keys, those of an earlier list come first.
template <detail::Numbers Out>
void merge_lists(const Stream& stream, detail::InputLike<Out> in, PointerParameter<const std::int64_t> starts,
                 const Out& out, std::int64_t lists, std::int64_t n, const Tiling& tiling = {}) {
  detail::untyped::merge_lists(stream, in, starts, detail::OutputLike<Out>(out), lists, n, tiling);
}

/// The fastest sort. It is stable, with -0 equal to 0 and NaNs equal to each other. `out` may be `in`.
template <detail::Keys Out>
void radix_sort(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t n,
                const SortTiling& tiling = {}) {
  detail::untyped::radix_sort(stream, in, detail::OutputLike<Out>(out), n, tiling);
}

/// The same, with each value going where its key goes. Each output may be its input.
template <detail::Keys KeysOut, detail::Numbers ValuesOut>
void radix_sort_pairs(const Stream& stream, detail::InputLike<KeysOut> keys_in, detail::InputLike<ValuesOut> values_in,
                      const KeysOut& keys_out, const ValuesOut& values_out, std::int64_t n,
                      const SortTiling& tiling = {}) {
  detail::untyped::radix_sort_pairs(stream, keys_in, values_in, detail::OutputLike<KeysOut>(keys_out),
                                    detail::OutputLike<ValuesOut>(values_out), n, tiling);
}

/// Sorts tiles, and merges them. `out` may be `in`.
template <detail::Numbers Out>
void merge_sort(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t n,
                const SortTiling& tiling = {}) {
  detail::untyped::merge_sort(stream, in, detail::OutputLike<Out>(out), n, tiling);
}

/// Deals the keys into buckets between splitters from a sample, and sorts each bucket.
template <detail::Keys Out>
void sample_sort(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t n,
                 const SortTiling& tiling = {}) {
  detail::untyped::sample_sort(stream, in, detail::OutputLike<Out>(out), n, tiling);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
