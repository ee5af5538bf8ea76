// From a host tensor to what a `Tiled` parameter is passed.
#pragma once
#include <cstddef>
#include <tegula/dsl/tensor_argument.hpp>
#include <tegula/tensor.hpp>

#include "compile/facts.hpp"

namespace tegula::detail {

/// All but the tensor map.
void describe_tensor(const HostTensor& tensor, TensorArgument& argument);

Fact fact_about(const TensorArgument& tensor, std::size_t element_bytes);

}  // namespace tegula::detail
