#pragma once
#include <string>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/error.hpp>

namespace tegula::detail {

/// The constants and the options that are set, such as "BLOCK=512 warps=8". Tuning files name winners by it.
std::string label_of(const DynamicKernel& candidate);

/// The function and its types, such as "vector_add<float>": what all of a tuner's candidates share.
std::string family_of(const DynamicKernel& candidate);

/// Whether other candidates may still work after this one's error.
bool is_one_candidates_fault(const Error& error);

}  // namespace tegula::detail
