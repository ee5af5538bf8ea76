// The benchmarks' own kernels, at their full sizes, on each card. The library's are checked in tests/kernels.
#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "bench/case.hpp"
#include "cards/fitting.hpp"
#include "device/described.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

// Those whose cases launch kernels of their own.
const std::set<std::string> kFamilies = {"ported",
                                         "ported_pipelined",
                                         "untuned",
                                         "simulation",
                                         "one_liner",
                                         "matmul_naive",
                                         "matmul_tiled",
                                         "matmul_pointers",
                                         "matmul_pointers_pipelined",
                                         "attention_pointers",
                                         "attention_pointers_pipelined"};

// Only cases that hold their own clocks launch these, so they cannot be rehearsed. `tegula_fits` checks them.
const std::set<std::string> kTimedByHand = {"matmul.tg.hpp", "softmax.tg.hpp"};

using ByKernel = std::map<std::string, std::vector<detail::NotedVariant>>;

ByKernel launches_of(const bench::Case& each, int architecture) {
  detail::RehearsalNotes notes;
  notes.rehearse(detail::described_gpu(architecture, 128), [&](const Stream& idle) {
    Stream stream(idle.queue().shared_from_this());
    bench::Bench bench(stream, /*small=*/false, /*sweeps=*/true);
    each.body(bench);
  });
  ByKernel launches;
  for (const detail::NotedVariant& variant : notes.variants) {
    const std::string& name = variant.kernel.declaration().name;
    if (!name.starts_with("tegula::kernels::")) launches[name].push_back(variant);
  }
  return launches;
}

TEST_CASE("each benchmark kernel has a configuration that fits each card with no spills") {
  if (!has_nvrtc()) return;
  const bench::Cases cases(/*small=*/false, /*on_cpu=*/false);
  std::vector<Fitting> fittings;
  std::set<std::string> launched;
  std::size_t turn = 0;
  for (const bench::Case& each : cases.all()) {
    if (!kFamilies.contains(each.family())) continue;
    for (const int architecture : cards_for_turn(turn++)) {
      const ByKernel launches = launches_of(each, architecture);
      CHECK_MESSAGE(!launches.empty(), each.name);
      for (const auto& [kernel, configurations] : launches) {
        fittings.push_back({kernel + " of " + each.name, architecture, configurations});
        launched.insert(kernel);
      }
    }
  }
  REQUIRE(!fittings.empty());
  for (const std::string& misfit : misfits_among(fittings)) FAIL_CHECK(misfit);
  if (cards_for_turn(1).empty()) return;

  for (const auto& file : std::filesystem::recursive_directory_iterator("tools/bench/kernels")) {
    if (!file.is_regular_file() || kTimedByHand.contains(file.path().filename())) continue;
    const Source source = Source::file(file.path());
    CHECK_MESSAGE(std::ranges::any_of(source.kernels(), [&](auto& each) { return launched.contains(each.name); }),
                  "no family that is listed here launches a kernel of ", file.path().string());
  }
}

TEST_CASE("the addresses that a pipeline's lambda captures are planned on every card") {
  if (!has_nvrtc() || std::ranges::count(toolchain().nvrtc_architectures, 120) == 0) return;
  const DynamicKernel kernel(Source::file("tools/bench/kernels/ported/tutorial_pipelined.tg.hpp"), "tutorial_pipelined",
                             {{"T", "f16"}, {"BM", "64"}, {"BN", "64"}, {"STAGES", "2"}});
  const Code code = kernel.compile("sm_120", {nullptr, nullptr, nullptr, 64, 64, 64, 64, 1, 64, 1, 64, 1});
  REQUIRE(code.plan.accesses.size() == 3);
  for (const AccessPlan& access : code.plan.accesses) CHECK(access.width == 8);
}

}  // namespace
}  // namespace tegula::test
