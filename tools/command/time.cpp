#include <algorithm>
#include <map>

#include "command/delivery.hpp"
#include "command/trials.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::tools {
namespace {

// What one launch does.
struct Work {
  double bytes = 0;
  std::optional<double> flops;
};

double positive_count(const char* option, const std::string& expression, const Names& names) {
  const std::int64_t count = evaluate_expression(option, expression, names);
  if (count <= 0) throw InputError("{} `{}` is {}, and must be positive.", option, excerpt(expression), count);
  return static_cast<double>(count);
}

Work work_of(const Request& request, const BoundCall& bound, const DynamicKernel& kernel) {
  Work work{static_cast<double>(bound.bytes()), {}};
  if (request.bytes) work.bytes = positive_count("--bytes", *request.bytes, bound.names(kernel, *request.bytes));
  if (request.flops) work.flops = positive_count("--flops", *request.flops, bound.names(kernel, *request.flops));
  return work;
}

Arithmetic arithmetic_of(const DynamicKernel& kernel, const BoundCall& bound, Device device) {
  if (device.is_cuda()) {
    const std::string ptx = kernel.compile(device, bound.arguments()).ptx;
    if (ptx.find("wgmma.mma_async") != std::string::npos || ptx.find("mma.sync") != std::string::npos)
      return Arithmetic::Tensor;
  }
  return bound.main_element() == ElementType::F64 || bound.main_element() == ElementType::C128 ? Arithmetic::Double
                                                                                               : Arithmetic::Float;
}

const char* name_of(Arithmetic kind) {
  return kind == Arithmetic::Tensor ? "16-bit tensor cores" : kind == Arithmetic::Double ? "double" : "float";
}

class TimeReport {
 public:
  TimeReport(const Request& request, const Stream& stream) : request_(request), stream_(stream) {}

  void add_group(const KernelCall& call, const std::vector<DynamicKernel>& group, bool names_types,
                 Delivery& delivery) {
    const BoundCall bound(call, group, stream_);
    std::vector<Work> work;
    for (const DynamicKernel& kernel : group) work.push_back(work_of(request_, bound, kernel));
    SweepOptions options = sweep_options(request_);
    options.verify = false;  // A swept constant may well change the result.
    options.exhaustive = true;
    const Sweep swept = sweep(
        stream_, group, [&](std::size_t i) { return bound.grid(group[i]); }, bound.arguments(), options);
    if (!delivery.empty()) delivery.launch_and_save(group[swept.winner], bound, stream_);
    if (bandwidth_ == 0) bandwidth_ = measure_bandwidth(stream_);
    const Arithmetic kind =
        request_.flops ? arithmetic_of(group[swept.winner], bound, stream_.device()) : Arithmetic::Float;
    if (request_.flops && !teraflops_.contains(kind)) teraflops_[kind] = measure_arithmetic(stream_, kind);

    std::vector<Row> rows = rows_of(group, swept);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (names_types) rows[i].trial.label.insert(0, types_of(group[i]));
      if (rows[i].trial.outcome == Trial::Outcome::Timed) rate(rows[i], work[i], kind);
      rows_.push_back(std::move(rows[i]));
    }
  }

  std::string text(const std::string& title) const {
    std::string headings = fmt::format(" {:>9} {:>7}", "GB/s", "of peak");
    if (request_.flops) headings += fmt::format(" {:>9} {:>7}", "TFLOP/s", "of peak");
    std::string out =
        title + "\n" + table_of(rows_, headings) + fmt::format("Measured peak bandwidth: {:.1f} GB/s.\n", bandwidth_);
    for (const auto& [kind, rate] : teraflops_)
      out += fmt::format("Measured peak arithmetic: {:.3g} TFLOP/s ({}).\n", rate, name_of(kind));
    return out + verdicts_;
  }

  Json json(const std::string& kernel, const Json& printed) const {
    std::vector<std::pair<std::string, Json>> arithmetic;
    for (const auto& [kind, rate] : teraflops_) arithmetic.emplace_back(name_of(kind), rate);
    return Json::object({{"kernel", kernel},
                         {"device", stream_.device().properties().name},
                         {"peak_gigabytes_per_second", bandwidth_},
                         {"peak_teraflops", Json::object(arithmetic)},
                         {"results", to_json(rows_)},
                         {"printed", printed}});
  }

  std::string svg(const std::string& title) const {
    if (points_.empty()) return to_svg(chart_of(rows_, title));
    double highest = 0;
    for (const auto& entry : teraflops_) highest = std::max(highest, entry.second);
    return to_svg(chart_of(rows_, title), Roofline{bandwidth_, highest, points_});
  }

 private:
  void rate(Row& row, const Work& work, Arithmetic kind) {
    const double gigabytes = work.bytes / row.trial.timing.median / 1e3;
    const double memory_share = gigabytes / bandwidth_;
    double arithmetic_share = 0;
    row.columns = fmt::format(" {:9.1f} {:6.0f}%", gigabytes, 100 * memory_share);
    row.fields = {
        {"bytes", work.bytes}, {"gigabytes_per_second", gigabytes}, {"share_of_peak_bandwidth", memory_share}};
    if (work.flops) {
      const double teraflops = *work.flops / row.trial.timing.median / 1e6;
      arithmetic_share = teraflops / teraflops_.at(kind);
      row.columns += fmt::format(" {:9.3g} {:6.0f}%", teraflops, 100 * arithmetic_share);
      row.fields.insert(
          row.fields.end(),
          {{"flops", *work.flops}, {"teraflops", teraflops}, {"share_of_peak_arithmetic", arithmetic_share}});
      if (work.bytes > 0) points_.push_back({row.trial.label, *work.flops / work.bytes, teraflops, row.best});
    }
    const char* bound = arithmetic_share > memory_share ? "arithmetic" : "memory";
    row.fields.emplace_back("bound", work.flops ? Json(bound) : Json());
    if (row.best) verdicts_ += verdict(row, bound, std::max(memory_share, arithmetic_share), work);
  }

  static std::string verdict(const Row& row, const char* bound, double share, const Work& work) {
    constexpr double kShortMicroseconds = 10;
    const std::string reaches = fmt::format("{} reaches {:.0f}% of", row.trial.label, 100 * share);
    std::string text =
        work.flops ? fmt::format("The kernel is bound by {}: {} that peak.\n", bound, reaches)
        : share > 0.7
            ? fmt::format("The kernel is bound by memory: {} that peak.\n", reaches)
            : fmt::format("{} the peak bandwidth. --flops EXPR shows whether arithmetic bounds it.\n", reaches);
    if (share > 1.1)
      text += "That is above the peak, so its data fits in a cache or not all of it is moved (see --bytes).\n";
    if (share < 0.5 && row.trial.timing.median < kShortMicroseconds)
      text += "A launch this short is mostly latency: time larger arrays.\n";
    return text;
  }

  const Request& request_;
  const Stream& stream_;
  double bandwidth_ = 0;
  std::map<Arithmetic, double> teraflops_;
  std::vector<Row> rows_;
  std::vector<RooflinePoint> points_;
  std::string verdicts_;
};

}  // namespace

int time_command(const Request& request) {
  const KernelCall call(request);
  call.require_complete();
  Delivery delivery(request, call);
  Results results(request.json);
  std::optional<OutputFile> plot;
  if (request.plot) plot.emplace(*request.plot);

  const Stream stream(request.chosen_device());
  TimeReport report(request, stream);
  const auto groups = grouped_by_types(call.candidates());
  if (groups.size() > 1 && !delivery.empty()) throw InputError("--save and --print need a single type, not a list.");
  for (const std::vector<DynamicKernel>& group : groups) report.add_group(call, group, groups.size() > 1, delivery);

  const std::string title =
      fmt::format("{} {}on {}", call.declaration().name, groups.size() > 1 ? "" : types_of(groups[0][0]),
                  stream.device().properties().name);
  results.print(report.text(title));
  results.save(report.json(call.declaration().name, delivery.print(results)));
  if (plot) plot->write(report.svg(title));
  return 0;
}

}  // namespace tegula::tools
