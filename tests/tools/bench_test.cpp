#include <doctest/doctest.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "bench/runner.hpp"

namespace tegula::bench {
namespace {

// Copies all but the last `skipped` elements.
void copy_case(Bench& bench, int skipped) {
  auto& from = bench.normal<float>(50000);
  auto& to = bench.output<float>(50000);
  bench.stream.copy(to.device, from.device);  // A right result that is already there must not pass for the work's.
  const auto run = [&] {
    bench.stream.copy(to.device.subspan(0, 50000 - skipped), from.device.subspan(0, 50000 - skipped));
  };
  bench.measure({run, [&] { check_elements(to.host, [&](std::int64_t i) { return from.host[i]; }); }});
}

// The workers are forks, so no test of this program may use a device itself.
TEST_CASE("a case that is wrong, throws, crashes or hangs is reported, and the rest run") {
  const std::vector<Case> cases{
      {"wrong", {}, [](Bench& bench) { copy_case(bench, 1); }},
      {"throws", {}, [](Bench&) { throw std::runtime_error("two\nlines"); }},
      {"crashes", {}, [](Bench&) { std::raise(SIGKILL); }},
      {"idle", {}, [](Bench&) {}},
      {"right", {}, [](Bench& bench) { copy_case(bench, 0); }},
  };
  std::vector<Outcome> outcomes;
  const auto keep = [&](const Case&, const Outcome& outcome) { outcomes.push_back(outcome); };
  run_cases(cases, {}, keep);
  run_cases({{"hangs", {}, [](Bench&) { std::this_thread::sleep_for(std::chrono::hours(1)); }}}, {.case_seconds = 0.05},
            keep);
  REQUIRE(outcomes.size() == 6);
  CHECK(outcomes[0].error == "element 49999 is NaN, or was never written");
  CHECK(outcomes[0].results.empty());
  CHECK(outcomes[1].error == "two\nlines");
  CHECK(outcomes[2].error.starts_with("its process died"));
  CHECK(outcomes[3].error == "the case measured nothing");
  CHECK(outcomes[4].error.empty());
  CHECK(outcomes[4].results.at(0).microseconds > 0);
  CHECK(outcomes[5].error.starts_with("stopped at the limit"));
}

TEST_CASE("normal inputs have the moments of the standard normal") {
  std::vector<float> values(200000);
  fill_random(std::span(values), 1, [](Random& random) { return random.normal(); });
  double moments[5] = {};
  for (const float x : values) {
    for (int power = 0; power < 5; ++power) moments[power] += std::pow(x, power) / 200000;
  }
  CHECK(std::abs(moments[1]) < 0.01);
  CHECK(std::abs(moments[2] - 1) < 0.02);
  CHECK(std::abs(moments[4] - 3) < 0.1);
}

TEST_CASE("sampled rows catch an error in the last row, and an unwritten element in any") {
  const auto fill = [](std::int64_t row, std::span<double> out) { out[0] = out[1] = static_cast<double>(row + 1); };
  const SampledRows reference(1000, 2, fill, 4);
  std::vector<float> actual;
  for (int row = 1; row <= 1000; ++row) actual.insert(actual.end(), 2, static_cast<float>(row));
  CHECK_NOTHROW(reference.check<float>(actual, 1e-6));
  actual.back() += 1;
  CHECK_THROWS_AS(reference.check<float>(actual, 1e-6), WrongResult);
  actual[3] = NAN;
  CHECK_THROWS_AS(reference.check<float>(actual, 1), WrongResult);
}

}  // namespace
}  // namespace tegula::bench
