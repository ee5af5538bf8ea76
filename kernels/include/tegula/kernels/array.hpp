// How the library's host functions take tensors.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <tegula/kernels/operand.hpp>
#include <tegula/tensor.hpp>

namespace tegula {

namespace detail::untyped {

struct Array : AnyTensor {
  using AnyTensor::AnyTensor;
  template <class T>
  Array(const Tensor<T>& tensor)
      : AnyTensor(Span<std::byte>(tensor.view().data), element_type_of<OurTwin<std::remove_const_t<T>>>,
                  tensor.extents(), tensor.strides()) {}
};

}  // namespace detail::untyped

namespace detail {
/// A read-only tensor whose element type is that of another argument.
template <class T>
using TensorLike = Tensor<const std::type_identity_t<T>>;
}  // namespace detail

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
