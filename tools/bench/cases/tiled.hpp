// Workloads of the library functions that take a `Tiling`.
#pragma once
#include <fmt/core.h>

#include <functional>
#include <string>
#include <tegula/kernels/tiling.hpp>
#include <utility>
#include <vector>

#include "bench/case.hpp"

namespace tegula::bench {

/// As a row of the library's table spells it.
inline std::string label_of(const Tiling& tiling) {
  std::string label = fmt::format(".block = {}, .warps = {}", tiling.block, tiling.warps);
  const auto hint = [&](const char* field, unsigned value) {
    if (value != 0) label += fmt::format(", .{} = {}", field, value == evict_first ? "evict_first" : "evict_last");
  };
  const auto number = [&](const char* field, int value) {
    if (value != 0) label += fmt::format(", .{} = {}", field, value);
  };
  if (tiling.vector != Tiling{}.vector) number("vector", tiling.vector);
  hint("loads", tiling.loads);
  hint("stores", tiling.stores);
  number("programs_per_multiprocessor", tiling.programs_per_multiprocessor);
  number("programs", tiling.programs);
  number("width", tiling.width);
  number("ahead", tiling.ahead);
  return label;
}

/// Times `run` with the library's own choice, and sweeps it over `tilings`.
inline void measure_tiled(Bench& bench, const std::function<void(const Tiling&)>& run, std::function<void()> check,
                          const std::vector<Tiling>& tilings) {
  Workload workload{.run = [&] { run({}); }, .check = std::move(check), .sweep_in_parallel = true};
  for (const Tiling& tiling : tilings) workload.sweep.push_back({label_of(tiling), [&] { run(tiling); }});
  bench.measure(workload);
}

}  // namespace tegula::bench
