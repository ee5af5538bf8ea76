// The descriptor with which Hopper's copy engine reads and writes a tensor's tiles.
#include <array>
#include <tegula/dsl/tensor_argument.hpp>

#include "cuda/context.hpp"

namespace tegula::detail {
namespace {

static_assert(sizeof(CUtensorMap) == sizeof(TensorArgument::map) && alignof(CUtensorMap) <= alignof(TensorArgument));

// The type matters only to a store that adds, and only `float` is added.
CUtensorMapDataType map_type(ElementType element) {
  if (element == ElementType::F32) return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  const std::size_t bytes = size_of(element);
  if (bytes >= 4) return bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
  return bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
}

CUtensorMapSwizzle swizzle_of(int bytes) {
  return bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
         : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                       : CU_TENSOR_MAP_SWIZZLE_32B;
}

TensorBox box_of(const Parameter& parameter) {
  const std::vector<int>& tile = parameter.tile;
  int layers = 1;
  for (std::size_t axis = 0; axis + 2 < tile.size(); ++axis) layers *= tile[axis];
  return {static_cast<int>(size_of(parameter.element)), layers, tile[tile.size() - 2], tile.back(),
          !parameter.read_only};
}

}  // namespace

void Context::map_tensor(const Parameter& parameter, TensorArgument& tensor) {
  const TensorBox box = box_of(parameter);
  if (box.rows == 0) return;
  const std::size_t size = size_of(parameter.element);
  std::array<cuuint64_t, 4> extents{};
  std::array<cuuint64_t, 3> pitches{};
  for (std::size_t back = 0; back < extents.size(); ++back)
    extents[back] = static_cast<cuuint64_t>(tensor.extents[back]);
  // An axis of one element gets the pitch that a dense tensor would have, which is what the driver expects to see.
  cuuint64_t dense = (extents[0] * size + 15) / 16 * 16;
  for (std::size_t back = 1; back < extents.size(); ++back) {
    const cuuint64_t unused = dense < cuuint64_t{1} << 40 ? dense : 16;
    pitches[back - 1] = extents[back] == 1 ? unused : static_cast<cuuint64_t>(tensor.strides[back]) * size;
    dense = pitches[back - 1] * extents[back];
  }
  const std::array<cuuint32_t, 4> box_extents = {static_cast<cuuint32_t>(static_cast<std::size_t>(box.bytes) / size),
                                                 static_cast<cuuint32_t>(box.rows), 1, 1};
  const std::array<cuuint32_t, 4> steps = {1, 1, 1, 1};
  const Current current(*this);
  TG_CUDA(cuTensorMapEncodeTiled, reinterpret_cast<CUtensorMap*>(tensor.map), map_type(parameter.element), 4,
          tensor.data, extents.data(), pitches.data(), box_extents.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
          swizzle_of(box.bytes), CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

}  // namespace tegula::detail
