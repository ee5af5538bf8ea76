// Matrix products.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <tegula/kernel.hpp>
#include <tegula/kernels/array.hpp>

namespace tegula {

/// What is left at 0 is chosen by shape and device.
struct MatmulOptions {
  bool tf32 = false;       ///< `float` operands may be rounded to TF32.
  bool fast_math = false;  ///< Sums of 8-bit floats stay in the tensor cores, which keep about 14 bits of them.
  bool portable = false;   ///< Use no instruction that only one architecture has.
  int rows = 0, columns = 0, depth = 0;  ///< The tile's extents. Give all three, or none.
  int stages = 0, warps = 0;             ///< Only with those extents. With no stages, producer warps make the loads.
  int splits = 0;        ///< The most parts of K for a tile of the last wave. They are added in a fixed order.
  int programs = 0;      ///< The grid's size.
  bool swapped = false;  ///< Only with those extents. The tensor cores make the tile's transpose, from bᵀ and aᵀ.
};

namespace kernels {
template <unsigned>
struct Split;
}

namespace detail::untyped {

/// The constants of a kernel that is declared as `kernels::matmul` is.
struct MatmulConstants {
  int rows, columns, depth, stages;
  bool a_transposed, b_transposed;
  unsigned split;
};

struct MatmulMaker {
  DynamicKernel (*make)(const MatmulConstants&, const Options&);
  bool takes_split;
};

template <class Left, class Right, class Out, unsigned kFlags, class... More>
void split_of(const Launcher<void (*)(Left, Right, Out, kernels::Split<kFlags>, More...)>&);

template <class Kernel>
concept TakesSplit = requires(Kernel kernel) {
  untyped::split_of(kernel);
};

template <class Kernel>
DynamicKernel make_matmul(const MatmulConstants& c, const Options& options) {
  if constexpr (TakesSplit<Kernel>) {
    return Kernel({c.rows, c.columns, c.depth, c.stages, c.a_transposed, c.b_transposed, c.split}, options);
  } else {
    return Kernel({c.rows, c.columns, c.depth, c.stages, c.a_transposed, c.b_transposed}, options);
  }
}

template <class Kernel>
inline constexpr MatmulMaker kMakerOf{make_matmul<Kernel>, TakesSplit<Kernel>};

void matmul(const Stream&, const Array& a, const Array& b, const Array& c, const MatmulOptions&);
void matmul_bias_gelu(const Stream&, const Array& a, const Array& b, const Argument& bias, const Array& c,
                      const MatmulOptions&);
void matmul_with(const Stream&, MatmulMaker, const Array& a, const Array& b, const Array& c, Arguments more,
                 const MatmulOptions&);

}  // namespace detail::untyped

/// c = a b, for matrices or for batches of them along a first axis. An operand with no batch serves the whole batch.
/// Either operand may be transposed by its strides.
template <class In, class Out>
void matmul(const Stream& stream, const Tensor<In>& a, const detail::TensorLike<In>& b, const Tensor<Out>& c,
            const MatmulOptions& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::matmul(stream, a, b, c, options);
}

/// c = gelu(a b + bias), in the tanh form, with one bias for each column.
template <class In, class Out>
void matmul_bias_gelu(const Stream& stream, const Tensor<In>& a, const detail::TensorLike<In>& b,
                      PointerParameter<const std::type_identity_t<Out>> bias, const Tensor<Out>& c,
                      const MatmulOptions& options = {}) {
  static_assert(!std::is_const_v<Out>, "the result is const");
  detail::untyped::matmul_bias_gelu(stream, a, b, bias, c, options);
}

/// Launches a product with the caller's epilogue. `Kernel` is written as matmul_bias_gelu.tg.hpp is, and gets `more`
/// as its last arguments. One that leaves out the constant `SPLIT` and the parameter `split` gets a plainer
/// kernel, in which K is never split.
template <template <class...> class Kernel, class In, class Out>
void matmul_with(const Stream& stream, const Tensor<In>& a, const detail::TensorLike<In>& b, const Tensor<Out>& c,
                 Arguments more = {}, const MatmulOptions& options = {}) {
  using Made = Kernel<detail::OurTwin<std::remove_const_t<In>>, detail::OurTwin<Out>>;
  detail::untyped::matmul_with(stream, detail::untyped::kMakerOf<Made>, a, b, c, more, options);
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
