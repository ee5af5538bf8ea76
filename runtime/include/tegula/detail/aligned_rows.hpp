#pragma once
#include <cstddef>
#include <tegula/tensor.hpp>

namespace tegula::detail {

/// Whether a launch will use its variant for aligned tensors: each row starts, and ends, at a multiple of 16 bytes.
bool has_aligned_rows(const HostTensor& tensor, std::size_t element_bytes);

}  // namespace tegula::detail
