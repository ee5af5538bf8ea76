#include "common/tilings.hpp"

#include <bit>
#include <limits>

namespace tegula::detail::untyped {
namespace {

constexpr int kCpu = 0, kGpu = -1;  // or one architecture
constexpr int kAnyBytes = 0;
constexpr std::int64_t kAnyLength = std::numeric_limits<std::int64_t>::max();

struct Row {
  Job job;
  int architecture;
  int element_bytes;
  std::int64_t longest;
  Tiling tiling;
};

// The first row that fits is taken.
// clang-format off
constexpr Row kTable[] = {
    {Job::Add,          kGpu, 4,         kAnyLength, {.block = 512, .warps = 4}},
    {Job::Add,          kGpu, 2,         kAnyLength, {.block = 2048, .warps = 8}},
    {Job::Add,          kGpu, 1,         kAnyLength, {.block = 4096, .warps = 8}},
    {Job::Add,          kCpu, 4,         kAnyLength, {.block = 64}},
    {Job::Add,          kCpu, 8,         kAnyLength, {.block = 32}},
    {Job::Swiglu,       kGpu, 2,         kAnyLength, {.block = 4096, .warps = 16}},
    {Job::Sum,          kGpu, kAnyBytes, kAnyLength, {.block = 8192, .warps = 16, .loads = evict_first, .programs = 8192}},
    {Job::Sum,          kCpu, kAnyBytes, kAnyLength, {.block = 64}},
    {Job::PrefixSum,    kGpu, 4,         kAnyLength, {.block = 4096, .warps = 2}},
    {Job::PrefixSum,    kGpu, 8,         kAnyLength, {.block = 8192, .warps = 8}},
    {Job::PrefixSum,    kCpu, kAnyBytes, kAnyLength, {.block = 8192}},
    {Job::Transpose,    kGpu, 1,         kAnyLength, {.block = 16384, .warps = 8, .width = 128}},
    {Job::Transpose,    kGpu, 4,         kAnyLength, {.block = 4096, .warps = 4, .width = 64}},
    {Job::Transpose,    kGpu, 8,         kAnyLength, {.block = 4096, .warps = 8, .width = 64}},
    {Job::Transpose,    kGpu, kAnyBytes, kAnyLength, {.block = 8192, .warps = 8, .width = 128}},
    {Job::Transpose,    kCpu, kAnyBytes, kAnyLength, {.block = 4096}},
    {Job::Threshold,    kGpu, kAnyBytes, kAnyLength, {.block = 8192, .warps = 16}},
    {Job::Softmax,      kGpu, kAnyBytes, 1024,       {.block = 1024, .warps = 2}},
    {Job::Softmax,      kGpu, kAnyBytes, 2048,       {.block = 2048, .warps = 4}},
    {Job::Softmax,      kGpu, kAnyBytes, 4096,       {.block = 4096, .warps = 4}},
    {Job::Softmax,      kGpu, kAnyBytes, 8192,       {.block = 8192, .warps = 8}},
    {Job::Softmax,      kGpu, 8,         kAnyLength, {.block = 4096, .warps = 8, .stores = evict_first}},
    {Job::Softmax,      kGpu, kAnyBytes, kAnyLength, {.block = 16384, .warps = 16, .stores = evict_first}},
    {Job::Softmax,      kCpu, kAnyBytes, 2048,       {.block = 2048}},
    {Job::Softmax,      kCpu, kAnyBytes, 4096,       {.block = 4096}},
    {Job::Softmax,      kCpu, kAnyBytes, 8192,       {.block = 8192}},
    {Job::Softmax,      kCpu, kAnyBytes, 16384,      {.block = 16384}},
    {Job::CrossEntropy, kGpu, 8,         kAnyLength, {.block = 4096, .warps = 8, .stores = evict_first}},
    {Job::CrossEntropy, kGpu, kAnyBytes, 1024,       {.block = 1024, .warps = 1}},
    {Job::CrossEntropy, kGpu, kAnyBytes, 16384,      {.block = 4096, .warps = 4}},
    {Job::CrossEntropy, kGpu, kAnyBytes, kAnyLength, {.block = 32768, .warps = 32, .stores = evict_first}},
    {Job::LayerNorm,    kGpu, kAnyBytes, 2048,       {.block = 2048, .warps = 4}},
    {Job::LayerNorm,    kGpu, kAnyBytes, 4096,       {.block = 4096, .warps = 8}},
    {Job::LayerNorm,    kGpu, kAnyBytes, kAnyLength, {.block = 8192, .warps = 16}},
    {Job::RmsNorm,      kGpu, kAnyBytes, 2048,       {.block = 2048, .warps = 4}},
    {Job::RmsNorm,      kGpu, kAnyBytes, 4096,       {.block = 4096, .warps = 8}},
    {Job::RmsNorm,      kGpu, kAnyBytes, kAnyLength, {.block = 8192, .warps = 16}},
    {Job::NormBackward, kGpu, kAnyBytes, 1024,       {.block = 1024, .warps = 4, .programs = 1056}},
    {Job::NormBackward, kGpu, kAnyBytes, 2048,       {.block = 2048, .warps = 8, .programs = 528}},
    {Job::NormBackward, kGpu, 8,         kAnyLength, {.block = 2048, .warps = 8, .programs = 264}},
    {Job::NormBackward, kGpu, kAnyBytes, kAnyLength, {.block = 4096, .warps = 8, .programs = 264}},
    {Job::NormBackward, kCpu, kAnyBytes, kAnyLength, {.block = 2048, .programs = 128}},
    {Job::ColumnSums,   kGpu, kAnyBytes, kAnyLength, {.block = 4096, .warps = 8, .vector = 4, .width = 32}},
    {Job::ColumnSums,   kCpu, kAnyBytes, kAnyLength, {.block = 256, .width = 256}},
    {Job::Recurrence,   kGpu, kAnyBytes, kAnyLength, {.block = 1024, .warps = 4}},
    {Job::Stencil,      kGpu, kAnyBytes, kAnyLength, {.block = 1024, .warps = 8, .width = 256}},
    {Job::Stencil,      kCpu, kAnyBytes, kAnyLength, {.block = 2048, .width = 256}},
    {Job::Dropout,      kGpu, kAnyBytes, kAnyLength, {.block = 2048, .warps = 8}},
    {Job::Rope,         kGpu, kAnyBytes, kAnyLength, {.block = 1024, .warps = 4, .vector = 4}},
    {Job::Route,        kGpu, kAnyBytes, 256,        {.block = 256, .warps = 1}},
    {Job::Route,        kGpu, kAnyBytes, kAnyLength, {.block = 1024, .warps = 4}},
    {Job::DecodeBoxes,  kGpu, kAnyBytes, kAnyLength, {.block = 512, .warps = 4}},
};
// clang-format on

constexpr Tiling kOtherwiseOnGpu{.block = 1024, .warps = 8};
constexpr Tiling kOtherwiseOnCpu{.block = 2048};

}  // namespace

Tiling default_tiling(Job job, int architecture, int element_bytes, std::int64_t length) {
  for (const Row& row : kTable) {
    const bool machine_fits = row.architecture == architecture || (row.architecture == kGpu && architecture != kCpu);
    const bool bytes_fit = row.element_bytes == kAnyBytes || row.element_bytes == element_bytes;
    if (row.job == job && machine_fits && bytes_fit && length <= row.longest) return row.tiling;
  }
  return architecture == kCpu ? kOtherwiseOnCpu : kOtherwiseOnGpu;
}

std::string problem_with(const Tiling& tiling) {
  const struct {
    const char* name;
    int value, most;
  } powers[] = {{"block", tiling.block, 1 << 18},
                {"warps", tiling.warps, 32},
                {"vector", tiling.vector, 16},
                {"width", tiling.width != 0 ? tiling.width : 1, tiling.block}};
  for (const auto& [name, value, most] : powers) {
    if (value > 0 && value <= most && std::has_single_bit(static_cast<unsigned>(value))) continue;
    return std::string("the tiling's `") + name + "` is " + std::to_string(value) + ". Give a power of two up to " +
           std::to_string(most) + ".";
  }
  if (tiling.ahead < 0) return "the tiling's `ahead` is negative. Give a count, or 0.";
  if (tiling.programs < 0) return "the tiling's `programs` is negative. Give a count, or 0.";
  if (tiling.loads > evict_last || tiling.stores > evict_last) {
    return "the tiling's `loads` and `stores` are each evict_first, evict_last or 0.";
  }
  return {};
}

}  // namespace tegula::detail::untyped
