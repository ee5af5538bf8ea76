// More layers of neural networks. Narrow floats are computed in `float`; the accumulator type is `float` for those, and
// otherwise of the data's own type.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/array.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>

namespace tegula {

/// Which elements of a head RoPE turns together.
enum class RopePairs {
  Halves,    ///< j and j + head_size / 2, as in GPT-NeoX.
  Adjacent,  ///< 2j and 2j + 1, as in GPT-J.
};

/// How `rope_and_append` pairs elements, and scales what it stores.
struct AppendOptions {
  RopePairs pairs = RopePairs::Halves;
  /// A positive divisor for each head of k and of v, to suit a cache of 8-bit floats. Give attention the same ones.
  Pointer<const float> key_scales = nullptr, value_scales = nullptr;
  /// Your promise that no kernel that is still queued writes the cosines, sines, positions or slots. They are then read
  /// while the previous launch is ending.
  bool constant_tables = false;
};

namespace detail::untyped {

struct RopeAngles {
  Array cosines, sines;
  Argument positions;
};
struct KeysAndValues {
  Array keys, values;
};
struct Append {
  RopeAngles angles;
  Argument slots;
  KeysAndValues caches;
  AppendOptions options;
};

void embedding(const Stream&, const Array& table, const Argument& indices, const Array& out);
void swiglu_of_halves(const Stream&, const Array& in, const Array& out);
void rope_by_positions(const Stream&, const Array& in, const RopeAngles&, const Array& out, RopePairs, const Tiling&);
void rope_and_append(const Stream&, const Array& q, const KeysAndValues& fresh, const Append&);
void dropout(const Stream&, const Argument& in, const Argument& out, std::int64_t n, double probability,
             std::uint64_t seed, const Tiling&);
void rope(const Stream&, const Argument& in, const Argument& cosines, const Argument& sines, const Argument& out,
          std::int64_t tokens, std::int64_t heads, std::int64_t head_size, RopePairs, const Tiling&);
void route_topk(const Stream&, const Argument& logits, const Argument& chosen, const Argument& weights,
                std::int64_t tokens, std::int64_t experts, std::int64_t k, const Tiling&);
void decode_boxes(const Stream&, const Argument& boxes, const Argument& anchors, const Argument& strides,
                  const Argument& out, std::int64_t batch, std::int64_t count, const Tiling&);

}  // namespace detail::untyped

namespace detail {
template <class T>
using AngleTable = Tensor<const WideBehind<Tensor<T>>>;
}  // namespace detail

/// Zeroes each element with this probability, and divides the rest by 1 - probability. Which are zeroed depends on the
/// seed and the index alone, so the same call on a gradient is the backward pass. `out` may be `in`.
template <detail::Reals Out>
void dropout(const Stream& stream, detail::InputLike<Out> in, const Out& out, std::int64_t n, double probability,
             std::uint64_t seed, const Tiling& tiling = {}) {
  detail::untyped::dropout(stream, in, detail::OutputLike<Out>(out), n, probability, seed, tiling);
}

/// Rotary position embedding of [tokens, heads, head_size]: each pair (x, y) becomes (x cos - y sin, x sin + y cos).
/// `cosines` and `sines` are of the accumulator type, and [tokens, head_size / 2]. `out` may be `in`.
template <detail::Reals Out>
void rope(const Stream& stream, detail::InputLike<Out> in, PointerParameter<const detail::WideBehind<Out>> cosines,
          PointerParameter<const detail::WideBehind<Out>> sines, const Out& out, std::int64_t tokens,
          std::int64_t heads, std::int64_t head_size, RopePairs pairs = RopePairs::Halves, const Tiling& tiling = {}) {
  detail::untyped::rope(stream, in, cosines, sines, detail::OutputLike<Out>(out), tokens, heads, head_size, pairs,
                        tiling);
}

/// The same for strided tensors, with token t at row positions[t] of `cosines` and `sines`, which are [position,
/// head_size / 2]. Null `positions` put token t at row t. A position beyond the tables gives NaN.
template <class T>
void rope(const Stream& stream, const detail::TensorLike<T>& in, const detail::AngleTable<T>& cosines,
          const detail::AngleTable<T>& sines, PointerParameter<const std::int32_t> positions, const Tensor<T>& out,
          RopePairs pairs = RopePairs::Halves, const Tiling& tiling = {}) {
  static_assert(detail::Reals<Tensor<T>> && !std::is_const_v<T>, "rope writes f16, bf16, float or double");
  detail::untyped::rope_by_positions(stream, in, {cosines, sines, positions}, out, pairs, tiling);
}

/// In one launch: `rope` of q in place, `rope` of k into `key_cache`, and a copy of v into `value_cache`. q, k and v
/// are [token, head, head size], and the caches [page, shared head, slot, head size], of q's type or an 8-bit float.
/// Token t goes to slot slots[t] % page size of page slots[t] / page size. It is left out if there is no such slot, as
/// for -1.
template <class T, class Cached>
void rope_and_append(const Stream& stream, const Tensor<T>& q, const detail::TensorLike<T>& k,
                     const detail::TensorLike<T>& v, const detail::AngleTable<T>& cosines,
                     const detail::AngleTable<T>& sines, PointerParameter<const std::int32_t> positions,
                     PointerParameter<const std::int32_t> slots, const Tensor<Cached>& key_cache,
                     const Tensor<Cached>& value_cache, const AppendOptions& options = {}) {
  static_assert(!std::is_const_v<T> && !std::is_const_v<Cached>, "q and the caches are written, and cannot be const");
  static_assert(detail::Reals<Tensor<T>>, "q is of f16, bf16, float or double");
  detail::untyped::rope_and_append(stream, q, {k, v},
                                   {{cosines, sines, positions}, slots, {key_cache, value_cache}, options});
}

/// Row i of `out` becomes row indices[i] of `table`. A negative index gives zeros, and one beyond the table gives NaN.
template <class T>
void embedding(const Stream& stream, const detail::TensorLike<T>& table, PointerParameter<const std::int32_t> indices,
               const Tensor<T>& out) {
  static_assert(detail::Reals<Tensor<T>> && !std::is_const_v<T>, "embedding writes f16, bf16, float or double");
  detail::untyped::embedding(stream, table, indices, out);
}

/// gate * sigmoid(gate) * up, where `gate` is the first half of each row of `in`, and `up` the second. `out` may be
/// either half.
template <class T>
void swiglu(const Stream& stream, const detail::TensorLike<T>& in, const Tensor<T>& out) {
  static_assert(detail::Reals<Tensor<T>> && !std::is_const_v<T>, "swiglu writes f16, bf16, float or double");
  detail::untyped::swiglu_of_halves(stream, in, out);
}

/// For each row of [tokens, experts], the k experts with the greatest logits, greatest first, and the softmax of those
/// k logits. Both results are [tokens, k], and `weights` is of the accumulator type. Each k, up to 1024, is a kernel of
/// its own.
template <detail::Reals In>
void route_topk(const Stream& stream, const In& logits, PointerParameter<std::int32_t> chosen,
                PointerParameter<detail::WideBehind<In>> weights, std::int64_t tokens, std::int64_t experts,
                std::int64_t k, const Tiling& tiling = {}) {
  detail::untyped::route_topk(stream, detail::InputLike<In>(logits), chosen, weights, tokens, experts, k, tiling);
}

/// YOLO's boxes [batch, 4, count], as distances left, top, right and bottom from `anchors` [2, count], become centre x,
/// centre y, width and height, each times its anchor's stride. `out` may be `boxes`.
template <detail::Reals Out>
void decode_boxes(const Stream& stream, detail::InputLike<Out> boxes, detail::InputLike<Out> anchors,
                  detail::InputLike<Out> strides, const Out& out, std::int64_t batch, std::int64_t count,
                  const Tiling& tiling = {}) {
  detail::untyped::decode_boxes(stream, boxes, anchors, strides, detail::OutputLike<Out>(out), batch, count, tiling);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
