#include "command/trials.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/console.hpp"

namespace tegula::tools {
namespace {

bool is_timed(const Row& row) { return row.trial.outcome == Trial::Outcome::Timed; }

const char* outcome_of(const Row& row) {
  return is_timed(row) ? "timed" : row.trial.outcome == Trial::Outcome::Wrong ? "rejected" : "skipped";
}

}  // namespace

SweepOptions sweep_options(const Request& request) {
  SweepOptions options;
  options.tolerance = request.tolerance;
  options.timing.runs = request.runs;
  options.timing.flush_l2 = !request.warm_l2;
  options.progress = show_progress;
  return options;
}

std::string types_of(const DynamicKernel& candidate) {
  std::string types;
  const std::vector<TemplateArgument>& arguments = candidate.template_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (candidate.declaration().template_parameters[i].type.empty())
      types += arguments[i].name + "=" + arguments[i].value + " ";
  }
  return types;
}

std::vector<std::vector<DynamicKernel>> grouped_by_types(const std::vector<DynamicKernel>& candidates) {
  std::vector<std::vector<DynamicKernel>> groups;
  for (const DynamicKernel& candidate : candidates) {
    const auto group = std::find_if(groups.begin(), groups.end(),
                                    [&](const auto& members) { return types_of(members[0]) == types_of(candidate); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(candidate);
  }
  return groups;
}

std::vector<Row> rows_of(const std::vector<DynamicKernel>& candidates, const Sweep& sweep) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < candidates.size(); ++i)
    rows.push_back({candidates[i], sweep.trials[i], i == sweep.winner});
  return rows;
}

std::string table_of(const std::vector<Row>& rows, const std::string& more_headings) {
  std::size_t width = 9;
  for (const Row& row : rows) width = std::max(width, row.trial.label.size());
  std::string table = fmt::format("{:{}} {:>11} {:>7}{}\n", "candidate", width, "median us", "spread", more_headings);
  for (const Row& row : rows) {
    const Trial& trial = row.trial;
    table += fmt::format("{:{}} ", trial.label, width);
    if (is_timed(row)) {
      table +=
          fmt::format("{:11.2f} {:6.1f}%{}{}\n", trial.timing.median, 100 * trial.timing.spread / trial.timing.median,
                      row.columns, row.best && rows.size() > 1 ? "  fastest" : "");
    } else {
      table += fmt::format(" {}{}: {:.300}\n", outcome_of(row),
                           trial.outcome == Trial::Outcome::Wrong ? ", its result is wrong" : "",
                           trial.reason.substr(0, trial.reason.find('\n')));
    }
  }
  if (std::any_of(rows.begin(), rows.end(), [](const Row& row) { return row.trial.timing.includes_host; })) {
    table +=
        "Each launch waits for the GPU (--check, TEGULA_CHECK or TEGULA_SYNC), so these times include the host's.\n";
  }
  return table;
}

Json to_json(const Row& row) {
  std::vector<std::pair<std::string, Json>> definitions;
  for (const TemplateArgument& argument : row.kernel.template_arguments()) {
    const std::optional<Argument> number = parse_number(argument.value);
    const std::optional<std::int64_t> integer = number ? integer_of(*number) : std::nullopt;
    definitions.emplace_back(argument.name, integer ? Json(*integer) : Json(argument.value));
  }
  const int warps = row.kernel.options().warps;
  std::vector<std::pair<std::string, Json>> fields{{"label", row.trial.label},
                                                   {"definitions", Json::object(definitions)},
                                                   {"warps", warps > 0 ? Json(warps) : Json()},
                                                   {"outcome", outcome_of(row)}};
  const Timing& timing = row.trial.timing;
  if (is_timed(row)) {
    fields.insert(fields.end(), {{"microseconds", timing.median},
                                 {"spread", timing.spread},
                                 {"fastest", timing.fastest},
                                 {"slowest", timing.slowest},
                                 {"runs", timing.runs}});
  } else {
    fields.emplace_back("reason", row.trial.reason);
  }
  fields.insert(fields.end(), row.fields.begin(), row.fields.end());
  return Json::object(fields);
}

Json to_json(const std::vector<Row>& rows) {
  std::vector<Json> items;
  for (const Row& row : rows) items.push_back(to_json(row));
  return Json::array(items);
}

BarChart chart_of(const std::vector<Row>& rows, const std::string& title) {
  BarChart chart{title, "median microseconds (shorter is faster)", {}};
  for (const Row& row : rows) {
    const double median = is_timed(row) ? row.trial.timing.median : 0;
    chart.bars.push_back(
        {row.trial.label, median, is_timed(row) ? fmt::format("{:.2f} us", median) : outcome_of(row), row.best});
  }
  return chart;
}

}  // namespace tegula::tools
