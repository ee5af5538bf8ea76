#pragma once
#include <optional>
#include <string>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/error.hpp>
#include <tegula/sweep.hpp>

namespace tegula::detail {

/// The constants and the options that are set, such as "BLOCK=512 warps=8".
std::string label_of(const DynamicKernel& candidate);
/// The same with each constant as a number, however it was spelled. Tuning files name winners by it.
std::string stored_label(const DynamicKernel& candidate, Device device, Arguments like);
/// The candidate that a stored label names. It compiles only those whose spelling leaves a doubt.
std::optional<std::size_t> named_by(const std::string& label, const std::vector<DynamicKernel>& candidates,
                                    Device device, Arguments like);

/// The function and its types, such as "vector_add<float>": what all of a tuner's candidates share.
std::string family_of(const DynamicKernel& candidate);

/// Throws unless the options' reference, if any, is one of `count` candidates.
void check_reference(const SweepOptions& options, std::size_t count);

/// Whether other candidates may still work after this one's error.
bool is_one_candidates_fault(const Error& error);

}  // namespace tegula::detail
