// Uses reports, timing and tuning as a program would. A change that needs an edit here breaks someone's code.
#include <tegula/report.hpp>
#include <tegula/tegula.hpp>
#include <tegula/tuner.hpp>
#include <tegula/visit_element.hpp>

#include "expect.hpp"
#include "scale.tg.hpp"

namespace {

using Scale = app::Scale<float>;

void reports(const Scale& scale) {
  EXPECT(tg::constant_value(scale, scale.dynamic().compile("cpu"), "BLOCK") == 32);
  if (tg::toolchain().nvrtc_version == 0) return;
  const tg::Report report = tg::inspect(scale, "sm_80");
  const tg::Finding& first = report.findings.at(0);
  EXPECT(report.kernel == scale.name() && report.architecture == "sm_80" && report.warnings.empty());
  EXPECT(first.kind == tg::Finding::Kind::Load && first.line > 0 && first.bytes >= first.element_bytes);
  EXPECT(report.resources.spill_bytes == 0 && report.occupancy.value_or(tg::Occupancy{}).programs > 0);
  EXPECT(report.text().find(first.text()) != std::string::npos && !tg::standalone_source(scale, "sm_80").empty());
  [[maybe_unused]] std::string (*const disassemble)(const tg::Code&) = tg::disassemble;
}

void timing(const tg::Stream& stream) {
  int resets = 0;
  const tg::Timing timing = tg::measure(
      stream, [] {},
      {.runs = 3, .warm_ups = 0, .seconds = 1, .flush_l2 = false, .rest = false, .reset = [&] { ++resets; }});
  EXPECT(timing.runs == 3 && resets >= 3 && timing.fastest <= timing.median && timing.median <= timing.slowest);
  [[maybe_unused]] double (*const bandwidth)(const tg::Stream&) = tg::measure_bandwidth;
  [[maybe_unused]] double (*const arithmetic)(const tg::Stream&, tg::Arithmetic) = tg::measure_arithmetic;
}

void tuning(const tg::Stream& stream, const Scale& scale) {
  const auto x = stream.upload(std::vector<float>{1, 2});
  const tg::SweepOptions quick{
      .verify = true, .reference = 0, .tolerance = 0, .exhaustive = true, .timing = {.runs = 3}};
  const auto one = [](const auto& /*candidate*/) { return 1; };
  const tg::Sweep sweep = tg::sweep(stream, {scale}, one, {x, 2, 2}, quick);
  EXPECT(sweep.winner == 0 && sweep.trials.at(0).outcome == tg::Trial::Outcome::Timed);

  const tg::Tuner tuner(std::vector{scale}, {.file = "tuning.json", .table = "", .tune = true, .sweep = quick});
  const tg::TuningKey key{7};
  EXPECT(tuner.tune(stream, one, x, 2, 2).trials.size() == tuner.candidates().size());
  EXPECT(tuner(stream, one, x, 2, 2).constants.BLOCK == 32 && !tuner.dynamic().find(stream.device(), key));
  EXPECT(stream.download(x)[0] == 2 + kStep);
  EXPECT(tuner.tune(stream, key, one, x, 2, 2).winner == 0);
  tuner(stream, key, one, x, 2, 2);
  EXPECT(tuner.dynamic().choose(stream, key, one, {x, 2, 2}) == 0 && *tg::TuningKey::of({3}).begin() == 4);
}

}  // namespace

int main() {
  const tg::Stream stream(tg::Device::cpu());
  const Scale scale({.BLOCK = 32});
  reports(scale);
  timing(stream);
  tuning(stream, scale);
  EXPECT(tg::visit_element(tg::ElementType::BF16, [](auto zero) { return sizeof(zero); }) == 2);
}
