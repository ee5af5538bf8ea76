#include "launch/tensors.hpp"

#include <cstdint>
#include <tegula/detail/aligned_rows.hpp>

namespace tegula::detail {

void describe_tensor(const HostTensor& tensor, TensorArgument& argument) {
  argument.data = tensor.data.address;
  for (int back = 0; back < Dimensions::kMaxRank; ++back) {
    const int axis = tensor.extents.rank() - 1 - back;
    argument.extents[back] = axis >= 0 ? tensor.extents[axis] : 1;
    // The stride of an axis of one element means nothing, so it is given the value that proves the most.
    argument.strides[back] = argument.extents[back] != 1 ? tensor.strides[axis] : back == 0 ? 1 : 0;
  }
}

Fact fact_about(const TensorArgument& tensor, std::size_t element_bytes) {
  const auto size = static_cast<std::int64_t>(element_bytes);
  if (tensor.strides[0] != 1 || reinterpret_cast<std::uintptr_t>(tensor.data) % 16 != 0) return Fact::Unknown;
  for (int back = 0; back < Dimensions::kMaxRank; ++back) {
    if (tensor.extents[back] == 0 || tensor.extents[back] > kLongestMappedAxis) return Fact::Unknown;
    if (back == 0 || tensor.extents[back] == 1) continue;
    const std::int64_t pitch = tensor.strides[back] * size;
    if ((pitch == 0 && back == 1) || pitch % 16 != 0 || pitch >= std::int64_t{1} << 40) return Fact::Unknown;
  }
  return tensor.extents[0] * size % 16 == 0 ? Fact::Aligned : Fact::AlignedRows;
}

bool has_aligned_rows(const HostTensor& tensor, std::size_t element_bytes) {
  TensorArgument argument;
  describe_tensor(tensor, argument);
  return fact_about(argument, element_bytes) == Fact::Aligned;
}

}  // namespace tegula::detail
