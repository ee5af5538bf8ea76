// A model's linear layers.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstdint>
#include <optional>
#include <tegula/kernels/array.hpp>
#include <tegula/kernels/layers.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>

namespace tegula {

/// A matrix of 8-bit floats, each of which stands for itself times a scale. The shape of `scales` says what one scale
/// covers: [1, 1] the whole matrix, and [rows, 1] a row. With a column for each 128 columns, it covers 1 x 128 elements
/// of x, or 128 x 128 of the weights.
template <class T>
struct Scaled {
  Tensor<const T> values;
  Tensor<const float> scales;
};
template <class T, class Scales>
Scaled(Tensor<T>, Scales) -> Scaled<std::remove_const_t<T>>;

/// Weights of 4 bits: w[i, j] = (q[i, j] - zero_points[i, j / group]) * scales[i, j / group].
template <class T>
struct Int4 {
  Tensor<const std::uint32_t> packed;  ///< q[i, j] is nibble j % 8, from the lowest, of packed[i, j / 8].
  Tensor<const T> scales;              ///< [rows, groups], of x's type. A group is a multiple of 8 columns.
  std::optional<Tensor<const std::uint8_t>> zero_points = {};  ///< With the scales' shape and strides. Else all are 8.
};
template <class Packed, class T, class... ZeroPoints>
Int4(Packed, Tensor<T>, ZeroPoints...) -> Int4<std::remove_const_t<T>>;

/// How `linear` divides its work. Give all of the first three, or leave the choice to the library.
struct LinearTiling {
  int tokens = 0, features = 0, depth = 0;  ///< The extents of a program's tile, which are powers of two.
  int stages = 0;  ///< Steps in shared memory at once. With 0, the threads multiply from registers, and not by `dot`.
  int warps = 0;
  int splits = 0;    ///< With stages: parts of the depth that are summed apart, and meet in scratch memory.
  int programs = 0;  ///< With stages: so many programs share out the tiles, and the depth is not divided.
  int cluster = 0;   ///< With stages, on sm_90: the programs of a cluster that divide each of those parts further.

  friend bool operator==(const LinearTiling&, const LinearTiling&) = default;
};

/// The arguments of `rope_and_append` after q, k and v, for the projection that makes those.
class RopeAndAppend {
 public:
  template <class Cached>
  RopeAndAppend(const Tensor<const float>& cosines, const Tensor<const float>& sines,
                PointerParameter<const std::int32_t> positions, PointerParameter<const std::int32_t> slots,
                const Tensor<Cached>& key_cache, const Tensor<Cached>& value_cache, const AppendOptions& options = {})
      : untyped_{{cosines, sines, positions}, slots, {key_cache, value_cache}, options} {
    static_assert(!std::is_const_v<Cached>, "the caches are written, and cannot be const");
  }

  operator const detail::untyped::Append&() const noexcept { return untyped_; }

 private:
  detail::untyped::Append untyped_;
};

/// T is x's type or, if that has 8 bits, y's.
template <class T, class Out = T>
struct LinearOptions {
  Pointer<const T> norm = nullptr;  ///< The weight of an RMS norm that is applied to x first.
  double epsilon = 1e-5;            ///< The norm's.
  Pointer<const T> bias = nullptr;  ///< One for each row of the weights.
  bool swiglu = false;  ///< The weights are the gate's rows and then as many more, and the result is silu(gate) * up.
  std::optional<Tensor<const Out>> residual = {};  ///< It is added last, and may be y itself.
  /// The columns of y are the heads of q, k and v in turn, and `rope_and_append` is applied to them. It excludes
  /// `swiglu` and `residual`.
  std::optional<RopeAndAppend> rope = {};
  bool batch_invariant = false;  ///< The bits of a row of y do not depend on what other rows there are.
  bool fast_math = false;        ///< Sums of 8-bit floats stay in the tensor cores, which keep about 14 bits of them.
  /// Your promise that no work that is still queued writes w, its scales and zero points, or `norm`. They are
  /// then read while the stream's previous launch is ending, which saves microseconds.
  bool constant_weights = false;
  LinearTiling tiling = {};
};

namespace detail {

template <class X, class Out>
using LinearOptionsFor =
    LinearOptions<std::conditional_t<sizeof(X) == 1, Out, std::remove_const_t<X>>, std::type_identity_t<Out>>;

namespace untyped {

struct LinearOperand {
  LinearOperand(const Array& plain) : values(plain) {}
  template <class T>
  LinearOperand(const Tensor<T>& plain) : values(plain) {}
  template <class T>
  LinearOperand(const Scaled<T>& scaled) : values(scaled.values), scales(scaled.scales) {}
  template <class T>
  LinearOperand(const Int4<T>& int4) : values(int4.packed), scales(int4.scales), zero_points(int4.zero_points) {}

  Array values;
  std::optional<Array> scales, zero_points;
};

struct LinearExtras {
  LinearExtras() = default;
  template <class T, class Out>
  LinearExtras(const LinearOptions<T, Out>& options)
      : norm(Pointer<const OurTwin<T>>(options.norm.region())),
        bias(Pointer<const OurTwin<T>>(options.bias.region())),
        residual(options.residual),
        rope(options.rope),
        epsilon(options.epsilon),
        swiglu(options.swiglu),
        batch_invariant(options.batch_invariant),
        fast_math(options.fast_math),
        constant_weights(options.constant_weights),
        tiling(options.tiling) {}

  Argument norm, bias;
  std::optional<Array> residual;
  std::optional<Append> rope;
  double epsilon = 0;
  bool swiglu = false, batch_invariant = false, fast_math = false, constant_weights = false;
  LinearTiling tiling;
};

void linear(const Stream&, const LinearOperand& x, const LinearOperand& w, const Array& y, const LinearExtras&);
void grouped_matmul(const Stream&, const Array& a, const Array& b, const Argument& sizes, const Array& c);
void gemv_int4(const Stream&, const Argument& packed, const Argument& scales, const Argument& x, const Argument& y,
               std::int64_t rows, std::int64_t columns, std::int64_t group, const Tiling&);

}  // namespace untyped
}  // namespace detail

/// y = x wᵀ, for x [tokens, in], w [out, in] and y [tokens, out]. Rows may have any stride. x is `f16`, `bf16` or
/// `float`, and so is y, whatever x is. Sums are in `float`, and repeated calls give the same bits.
template <class X, class Out>
void linear(const Stream& stream, const Tensor<X>& x, const detail::TensorLike<X>& w, const Tensor<Out>& y,
            const detail::LinearOptionsFor<X, Out>& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::linear(stream, x, w, y, options);
}

/// The same with weights of 8-bit floats.
template <class X, class Narrow, class Out>
void linear(const Stream& stream, const Tensor<X>& x, const Scaled<Narrow>& w, const Tensor<Out>& y,
            const detail::LinearOptionsFor<X, Out>& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::linear(stream, x, w, y, options);
}

/// The same with 8-bit floats on both sides. It takes no `norm`.
template <class Narrow, class Out>
void linear(const Stream& stream, const Scaled<Narrow>& x, const Scaled<Narrow>& w, const Tensor<Out>& y,
            const detail::LinearOptionsFor<Narrow, Out>& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::linear(stream, x, w, y, options);
}

/// The same with weights of 4 bits.
template <class X, class Out>
void linear(const Stream& stream, const Tensor<X>& x, const Int4<std::remove_const_t<X>>& w, const Tensor<Out>& y,
            const detail::LinearOptionsFor<X, Out>& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::linear(stream, x, w, y, options);
}

/// The products of a mixture of experts. The first sizes[0] rows of a [M, K] are multiplied by b[0] into those rows of
/// c [M, N], the next sizes[1] by b[1], and so on. b is [groups, K, N], and may be transposed by its strides. `sizes`
/// is read on the device: a negative one counts as 0, groups end at row M, and rows of no group are left as they were.
template <class In, class Out>
void grouped_matmul(const Stream& stream, const Tensor<In>& a, const detail::TensorLike<In>& b,
                    PointerParameter<const std::int32_t> sizes, const Tensor<Out>& c) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  static_assert(detail::Reals<Tensor<In>> && detail::Reals<Tensor<Out>> && sizeof(In) <= 4 && sizeof(Out) <= 4,
                "grouped_matmul takes f16, bf16 or float");
  detail::untyped::grouped_matmul(stream, a, b, sizes, c);
}

/// `linear` for one token and contiguous `Int4` weights with no zero points. `group` is a multiple of 8 that divides
/// `columns`.
template <detail::Reals Out>
void gemv_int4(const Stream& stream, PointerParameter<const std::uint32_t> packed, detail::InputLike<Out> scales,
               detail::InputLike<Out> x, const Out& y, std::int64_t rows, std::int64_t columns, std::int64_t group,
               const Tiling& tiling = {}) {
  static_assert(sizeof(detail::Behind<Out>) <= 4, "gemv_int4 takes f16, bf16 or float");
  detail::untyped::gemv_int4(stream, packed, scales, x, detail::OutputLike<Out>(y), rows, columns, group, tiling);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
