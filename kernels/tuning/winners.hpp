// The choices that the tuner found, as entries of a tuning file.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tegula/detail/tuning_file.hpp>
#include <vector>

#include "common/tile_choice.hpp"
#include "common/tilings.hpp"

namespace tegula::detail::untyped {

/// A job that the tuner knows.
struct TunedJob {
  Job job;
  std::string_view function;
  std::size_t key_size;  ///< The element's bytes, and then the class of each size that a winner depends on.
  bool has_matrix_tile = false;
};

inline constexpr TunedJob kTunedJobs[] = {
    {Job::Add, "add", 1},
    {Job::Swiglu, "swiglu", 1},
    {Job::Sum, "sum", 1},
    {Job::PrefixSum, "inclusive_sum", 1},
    {Job::Transpose, "transpose", 1},
    {Job::Softmax, "softmax", 2},
    {Job::CrossEntropy, "cross_entropy", 2},
    {Job::LayerNorm, "layer_norm", 2},
    {Job::RmsNorm, "rms_norm", 2},
    {Job::Matmul, "matmul", 4, true},
    {Job::Attention, "attention", 4, true},
    {Job::Histogram, "histogram", 2},
    {Job::Select, "select_if", 2},
    {Job::Merge, "merge", 2},
    {Job::SortByDigit, "radix_sort", 2},
    {Job::SortPairsByDigit, "radix_sort_pairs", 2},
    {Job::SortTiles, "merge_sort", 2},
    {Job::SortBuckets, "sample_sort", 2},
};

/// The power of two that a size rounds up to.
std::int64_t size_class(std::int64_t size);

TuningSubject subject_of(const TunedJob& job, const std::string& device, std::vector<std::int64_t> key);

/// From the file that TEGULA_LIBRARY_TUNING names, else from the library's own, else null. The numbers of `key` past
/// the job's `key_size` are ignored.
const TileChoice* winner_for(Job job, const std::string& device, std::initializer_list<std::int64_t> key);

/// The text of winners.json.
extern const char kOwnWinners[];

}  // namespace tegula::detail::untyped
