#include <algorithm>
#include <tegula/tuner.hpp>

#include "command/delivery.hpp"
#include "command/trials.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::tools {
namespace {

// As a host class makes it: `2` for a float is no integer.
TuningKey default_key(const BoundCall& bound) {
  std::vector<Argument> counted;
  for (std::size_t i = 0; i < bound.parameters().size(); ++i) {
    const Parameter& parameter = bound.parameters()[i];
    const bool is_integer = parameter.kind == ParameterKind::Number && parameter.element <= ElementType::U64;
    if (is_integer || parameter.kind != ParameterKind::Number) {
      counted.push_back(bound.arguments()[i]);
    }
  }
  return TuningKey::of(counted);
}

TuningKey key_of(const Request& request, const BoundCall& bound, const DynamicKernel& kernel) {
  if (!request.key) return default_key(bound);
  TuningKey key;
  for (const std::string& part : split_list(*request.key))
    key.push_back(evaluate_expression("--key", part, bound.names(kernel, part)));
  return key;
}

// The first candidate that has each of the settings, such as "BLOCK=1024,warps=4".
std::optional<std::size_t> reference_of(const Request& request, const std::vector<DynamicKernel>& candidates) {
  if (!request.reference) return {};
  std::string settings = *request.reference;
  std::ranges::replace(settings, ' ', ',');
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    std::vector<std::string> own{fmt::format("warps={}", candidates[i].options().warps),
                                 fmt::format("vector={}", candidates[i].options().vector),
                                 fmt::format("stages={}", candidates[i].options().stages)};
    for (const TemplateArgument& each : candidates[i].template_arguments()) own.push_back(each.name + "=" + each.value);
    const auto is_own = [&](const std::string& setting) { return std::ranges::count(own, setting) != 0; };
    if (!settings.empty() && std::ranges::all_of(split_list(settings), is_own)) return i;
  }
  throw InputError("--reference `{}` fits no candidate. Write it like BLOCK=1024,warps=4, with values that are swept.",
                   excerpt(*request.reference));
}

}  // namespace

int tune_command(const Request& request) {
  const KernelCall call(request);
  call.require_complete();
  const std::vector<DynamicKernel>& candidates = call.candidates();
  if (grouped_by_types(candidates).size() > 1) {
    throw InputError("candidates of different types cannot be compared. Tune each type on its own.");
  }
  Delivery delivery(request, call);
  Results results(request.json);
  std::optional<OutputFile> plot;
  if (request.plot) plot.emplace(*request.plot);
  if (request.output && !OutputFile(*request.output).is_replaceable()) throw InputError("--file takes a regular file.");
  TunerOptions options{.file = request.output.value_or(""), .sweep = sweep_options(request)};
  options.sweep.reference = reference_of(request, candidates);
  const DynamicTuner tuner(candidates, options);

  const Stream stream(request.chosen_device());
  const BoundCall bound(call, candidates, stream);
  const TuningKey key = key_of(request, bound, candidates[0]);
  const Sweep sweep = tuner.tune(
      stream, key, [&](std::size_t i) { return bound.grid(candidates[i]); }, bound.arguments());

  if (!delivery.empty()) delivery.launch_and_save(candidates[sweep.winner], bound, stream);

  std::vector<Row> rows = rows_of(candidates, sweep);
  const Row& winner = rows[sweep.winner];
  for (Row& row : rows) row.columns = fmt::format(" {:8.2f}x", row.trial.timing.median / winner.trial.timing.median);
  const std::string device = stream.device().properties().name;
  const std::string title = fmt::format("{} {}on {}", call.declaration().name, types_of(candidates[0]), device);
  results.print(
      fmt::format("{}\n{}winner: {}\n", title, table_of(rows, fmt::format(" {:>9}", "of best")), winner.trial.label));
  const Json printed = delivery.print(results);
  results.save(Json::object({{"kernel", call.declaration().name},
                             {"device", device},
                             {"key", Json::array({key.begin(), key.end()})},
                             {"winner", to_json(winner)},
                             {"results", to_json(rows)},
                             {"printed", printed}}));
  if (plot) plot->write(to_svg(chart_of(rows, title)));
  if (request.output) tell("The winner is in " + *request.output + ".");
  return 0;
}

}  // namespace tegula::tools
