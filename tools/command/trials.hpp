// What `time` and `tune` share: running a sweep, and showing how its candidates fared.
#pragma once

#include <string>
#include <tegula/sweep.hpp>
#include <utility>
#include <vector>

#include "command/bound_call.hpp"
#include "output/json.hpp"
#include "output/plots.hpp"

namespace tegula::tools {

SweepOptions sweep_options(const Request& request);

/// The candidates in groups with the same types, which can share their arrays.
std::vector<std::vector<DynamicKernel>> grouped_by_types(const std::vector<DynamicKernel>& candidates);

/// "T=float ", or nothing for a kernel with no types.
std::string types_of(const DynamicKernel& candidate);

struct Row {
  DynamicKernel kernel;
  Trial trial;
  bool best = false;
  std::string columns = {};  ///< What the command adds after the time.
  std::vector<std::pair<std::string, Json>> fields = {};
};

std::vector<Row> rows_of(const std::vector<DynamicKernel>& candidates, const Sweep& sweep);

std::string table_of(const std::vector<Row>& rows, const std::string& more_headings);
Json to_json(const Row& row);
Json to_json(const std::vector<Row>& rows);
BarChart chart_of(const std::vector<Row>& rows, const std::string& title);

}  // namespace tegula::tools
