// Tensors of other libraries, by way of DLPack. Any version of <dlpack/dlpack.h> will do: the caller includes it.
#pragma once
#include <cstdint>
#include <tegula/device.hpp>
#include <tegula/element_type.hpp>
#include <tegula/tensor.hpp>

namespace tegula {
namespace detail {

struct DlpackHeader {
  int device_type, device_id, type_code, bits, lanes, rank;
};

void check_dlpack(const DlpackHeader& header, ElementType wanted, Device device);

}  // namespace detail

/// A view of a `DLTensor`. It is an error unless the elements are `T`s that `device` can reach.
template <class T, class DLTensor>
Tensor<T> from_dlpack(const DLTensor& tensor, Device device) {
  static_assert(element_type_of<T> != ElementType::Other, "a DLPack tensor holds numbers");
  detail::check_dlpack({static_cast<int>(tensor.device.device_type), tensor.device.device_id, tensor.dtype.code,
                        tensor.dtype.bits, tensor.dtype.lanes, tensor.ndim},
                       element_type_of<T>, device);
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  return {static_cast<T*>(static_cast<void*>(static_cast<char*>(tensor.data) + tensor.byte_offset)),
          Dimensions::of(tensor.shape, rank),
          tensor.strides != nullptr ? Dimensions::of(tensor.strides, rank) : Dimensions()};
}

}  // namespace tegula
