// Workloads of the library functions that take a `Tiling`.
#pragma once
#include <fmt/core.h>

#include <functional>
#include <initializer_list>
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
  return label;
}

/// The shapes as they are, and the first of them with each other choice of cache hints.
inline std::vector<Tiling> with_hints(std::vector<Tiling> shapes) {
  const Tiling first = shapes.front();
  for (const unsigned loads : {0U, unsigned{evict_first}, unsigned{evict_last}}) {
    for (const unsigned stores : {0U, unsigned{evict_first}}) {
      if (loads == first.loads && stores == first.stores) continue;
      shapes.push_back(first);
      shapes.back().loads = loads;
      shapes.back().stores = stores;
    }
  }
  return shapes;
}

/// Times `run` with the library's own choice, and sweeps it over `tilings`.
inline void measure_tiled(Bench& bench, const std::function<void(const Tiling&)>& run, std::function<void()> check,
                          const std::vector<Tiling>& tilings) {
  Workload workload{.run = [&] { run({}); }, .check = std::move(check), .sweep_in_parallel = true};
  for (const Tiling& tiling : tilings) workload.sweep.push_back({label_of(tiling), [&] { run(tiling); }});
  bench.measure(workload);
}

}  // namespace tegula::bench
