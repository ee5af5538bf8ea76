#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "bench/host_timing.hpp"
#include "bench/runner.hpp"
#include "command/kernel_call.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"
#include "output/plots.hpp"

namespace tegula::tools {
namespace {

using bench::Case;

bool is_floor(std::string_view peer) { return peer.ends_with("_floor"); }
double rounded(double value) { return std::round(value * 1e3) / 1e3; }

std::vector<Case> chosen_cases(const Request& request, std::vector<Case> cases) {
  if (!request.only) return cases;
  const Words wanted = split_list(*request.only);
  const auto matches = [](const Case& each, const std::string& start) {
    return (each.name + "/").starts_with(start + "/");
  };
  for (const std::string& start : wanted) {
    if (std::any_of(cases.begin(), cases.end(), [&](const Case& each) { return matches(each, start); })) continue;
    std::string families;
    for (const Case& each : cases) {
      if (families.find(" " + each.family() + ",") == std::string::npos) families += " " + each.family() + ",";
    }
    families.back() = '.';
    throw InputError("there is no family `{}`. Choose from{}", excerpt(start), families);
  }
  std::erase_if(cases, [&](const Case& each) {
    return std::none_of(wanted.begin(), wanted.end(), [&](const std::string& start) { return matches(each, start); });
  });
  return cases;
}

class Scoreboard {
 public:
  Scoreboard(std::string device, std::vector<PeerResult> peers)
      : device_(std::move(device)), peers_(std::move(peers)) {}

  // Gives the case's lines of text.
  std::string add(const Case& each, const bench::Outcome& outcome) {
    std::string text;
    for (const bench::Result& result : outcome.results) text += add(each, result);
    if (outcome.error.empty()) return text;
    errors_.push_back(Json::object({{"case", each.name}, {"peer", "tegula"}, {"error", outcome.error}}));
    tell(fmt::format("{:42} FAILED: {}", each.name, outcome.error));
    return text;
  }

  bool passed() const { return errors_.empty(); }

  Json json() const {
    return Json::object({{"device", device_},
                         {"versions", Json::object({{"tegula", TEGULA_VERSION}})},
                         {"results", Json::array(results_)},
                         {"errors", Json::array(errors_)}});
  }

  std::string summary() const {
    if (ratios_.empty()) return peers_.empty() ? "" : "The peers' file has none of these cases.\n";
    double logs = 0;
    for (const Bar& bar : ratios_) logs += std::log(bar.value);
    return fmt::format("Geometric mean of {} ratios: {:.3f}\n", ratios_.size(),
                       std::exp(logs / static_cast<double>(ratios_.size())));
  }

  std::string svg() const {
    return to_svg({"Tegula against the fastest peer on " + device_,
                   "peer's time / Tegula's (above 1, Tegula is faster)", ratios_, 1.0});
  }

 private:
  std::string add(const Case& each, const bench::Result& result) {
    const bool has_rate = !each.work.unit.empty();
    const double rate = has_rate ? each.work.amount / result.microseconds / each.work.per_microsecond : 0;
    results_.push_back(Json::object({{"case", each.name},
                                     {"peer", result.peer},
                                     {"microseconds", rounded(result.microseconds)},
                                     {"rate", has_rate ? Json(rounded(rate)) : Json()},
                                     {"unit", has_rate ? Json(each.work.unit) : Json()},
                                     {"config", result.note}}));
    std::string line = fmt::format("{:42} {:14} {:12.2f} us", each.name, result.peer, result.microseconds);
    if (has_rate) line += fmt::format(" {:9.1f} {}", rate, each.work.unit);
    if (const PeerResult* peer = is_floor(result.peer) ? nullptr : fastest_peer(each)) {
      const double ratio = peer->microseconds / result.microseconds;
      ratios_.push_back({each.name, ratio, fmt::format("{:.3f} x {}", ratio, peer->peer), ratio >= 1});
      line += "  " + ratios_.back().note;
    }
    return line + (result.note.empty() ? "" : "  (" + result.note + ")") + "\n";
  }

  const PeerResult* fastest_peer(const Case& each) const {
    const PeerResult* fastest = nullptr;
    for (const PeerResult& peer : peers_) {
      if (peer.case_name != each.name || is_floor(peer.peer)) continue;
      if (fastest == nullptr || peer.microseconds < fastest->microseconds) fastest = &peer;
    }
    return fastest;
  }

  std::string device_;
  std::vector<PeerResult> peers_;
  std::vector<Json> results_;
  std::vector<Json> errors_;
  std::vector<Bar> ratios_;
};

}  // namespace

int bench_command(const Request& request) {
  if (request.device) setenv("TEGULA_DEVICE", request.device->c_str(), 1);  // for the processes that run the cases
  if (request.first_result) {
    bench::produce_first_result();
    return 0;
  }
  if (request.plot && !request.peers)
    throw InputError("--plot draws ratios to the peers, so it needs --peers FILE.json.");
  Results results(request.json);
  std::optional<OutputFile> plot;
  if (request.plot) plot.emplace(*request.plot);
  const PeerResults peers = request.peers ? read_peer_results(*request.peers) : PeerResults();

  const bench::DeviceFacts device = bench::ask_about_device();
  if (request.peers && peers.device != device.name) {
    throw InputError("{} is from `{}`, and this is `{}`. Measure both sides on one card.", *request.peers,
                     excerpt(peers.device), device.name);
  }
  // Most cases would take the CPU hours, so it runs at full size only those that its peers have.
  const bool small = request.small || (!device.is_cuda && !request.peers);
  std::vector<Case> cases = chosen_cases(request, bench::Cases(small, !device.is_cuda).all());
  std::erase_if(cases, [&](const Case& each) {
    return !small && !device.is_cuda && std::ranges::count(peers.results, each.name, &PeerResult::case_name) == 0;
  });
  if (request.list) {
    for (const Case& each : cases) results.print(each.name + "\n");
    return 0;
  }

  Scoreboard board(device.name, peers.results);
  results.print(device.name + (small ? ", at small sizes\n" : "\n"));
  bench::run_cases(cases, {small, request.sweep, request.case_seconds},
                   [&](const Case& each, const bench::Outcome& outcome) {
                     results.print(board.add(each, outcome));
                     results.save_draft(board.json());
                   });
  results.print(board.summary());
  results.save(board.json());
  if (plot) plot->write(board.svg());
  return board.passed() ? 0 : 1;
}

}  // namespace tegula::tools
