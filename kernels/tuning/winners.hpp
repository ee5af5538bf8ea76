// The tilings that the tuner found, as entries of a tuning file.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/detail/tuning_file.hpp>
#include <tegula/kernels/tiling.hpp>

#include "common/tilings.hpp"

namespace tegula::detail::untyped {

/// A job that the tuner knows.
struct TunedJob {
  Job job;
  std::string_view function;
  bool by_length;  ///< It has a winner for each power of two of a row's length.
};

inline constexpr TunedJob kTunedJobs[] = {
    {Job::Add, "add", false},
    {Job::Swiglu, "swiglu", false},
    {Job::Sum, "sum", false},
    {Job::PrefixSum, "inclusive_sum", false},
    {Job::Transpose, "transpose", false},
    {Job::Softmax, "softmax", true},
    {Job::CrossEntropy, "cross_entropy", true},
    {Job::LayerNorm, "layer_norm", true},
    {Job::RmsNorm, "rms_norm", true},
};

TuningSubject subject_of(const TunedJob& job, const std::string& device, int element_bytes, std::int64_t length);

/// Such as "block=512 warps=4".
std::string label_of(const Tiling& tiling);

/// From the file that TEGULA_LIBRARY_TUNING names, else from the library's own.
std::optional<Tiling> winner_for(Job job, const std::string& device, int element_bytes, std::int64_t length);

/// The text of winners.json.
extern const char kOwnWinners[];

}  // namespace tegula::detail::untyped
