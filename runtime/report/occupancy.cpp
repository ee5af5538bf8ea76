#include "report/occupancy.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "compile/multiprocessor.hpp"

namespace tegula::detail {
namespace {

// The register file is in four parts, and a warp's registers lie in one.
constexpr int kSchedulers = 4;
constexpr int kRegistersPerScheduler = kMultiprocessorRegisters / kSchedulers;
constexpr int kRegisterGrain = 256;

std::int64_t round_up(std::int64_t value, std::int64_t grain) { return (value + grain - 1) / grain * grain; }

}  // namespace

std::optional<Occupancy> occupancy_on(int capability, const Resources& resources) {
  const Multiprocessor* const sm = multiprocessor_of(capability);
  if (sm == nullptr || resources.warps < 1) return std::nullopt;
  const std::int64_t reserved_by_driver = capability >= 80 ? 1024 : 0;
  const std::int64_t shared =
      round_up(reserved_by_driver + static_cast<std::int64_t>(resources.shared_bytes), capability >= 80 ? 128 : 256);
  const std::int64_t per_warp = round_up(std::int64_t{32} * std::max(resources.registers, 1), kRegisterGrain);
  const std::pair<std::int64_t, const char*> limits[] = {
      {sm->warps / resources.warps, "warps"},
      {sm->programs, "programs"},
      {kRegistersPerScheduler / per_warp * kSchedulers / resources.warps, "registers"},
      {std::int64_t{1024} * sm->shared_kib / std::max<std::int64_t>(shared, 1), "shared memory"},
  };
  const auto* tightest = std::min_element(std::begin(limits), std::end(limits),
                                          [](const auto& a, const auto& b) { return a.first < b.first; });
  const auto programs = static_cast<int>(tightest->first);
  return Occupancy{programs, programs * resources.warps, sm->warps, tightest->second};
}

}  // namespace tegula::detail
