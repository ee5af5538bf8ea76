// More layers of neural networks. Narrow floats are computed in `float`; the accumulator type is `float` for those, and
// otherwise of the data's own type.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <tegula/kernels/operand.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>

namespace tegula {

/// Which elements of a head RoPE turns together.
enum class RopePairs {
  Halves,    ///< j and j + head_size / 2, as in GPT-NeoX.
  Adjacent,  ///< 2j and 2j + 1, as in GPT-J.
};

namespace detail::untyped {

void dropout(const Stream&, const Argument& in, const Argument& out, std::int64_t n, double probability,
             std::uint64_t seed, const Tiling&);
void rope(const Stream&, const Argument& in, const Argument& cosines, const Argument& sines, const Argument& out,
          std::int64_t tokens, std::int64_t heads, std::int64_t head_size, RopePairs, const Tiling&);
void route_topk(const Stream&, const Argument& logits, const Argument& chosen, const Argument& weights,
                std::int64_t tokens, std::int64_t experts, std::int64_t k, const Tiling&);
void decode_boxes(const Stream&, const Argument& boxes, const Argument& anchors, const Argument& strides,
                  const Argument& out, std::int64_t batch, std::int64_t count, const Tiling&);

}  // namespace detail::untyped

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
