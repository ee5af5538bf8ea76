#include <atomic>
#include <cmath>
#include <string>
#include <tegula/detail/tuning_file.hpp>
#include <tegula/tegula.hpp>
#include <tegula/tuner.hpp>
#include <thread>
#include <vector>

#include "base/files.hpp"
#include "kernels.tg.hpp"
#include "support/devices.hpp"

namespace tegula {
namespace {

using Bump = tuning::Bump<>;
using Floats = std::vector<float>;
using Outcome = Trial::Outcome;

constexpr int kCount = 1000;
const auto kGrid = [](const auto& constants) { return cdiv(kCount, constants.BLOCK); };

Bump slow() { return Bump({.SLOW = true}); }
Bump quick() { return {}; }
Bump wrong() { return Bump({.WRONG = true}); }
Bump broken() { return Bump({.BLOCK = 48}); }

// Counts the sweeps that a tuner with these options runs.
TunerOptions counting(std::atomic<int>& sweeps, const std::string& file = {}) {
  const auto count = [&sweeps](std::string_view stage, std::size_t done, std::size_t) {
    if (stage == "timing" && done == 0) ++sweeps;
  };
  return {.file = file, .sweep = {.timing = {.runs = 3, .warm_ups = 1, .rest = false}, .progress = count}};
}

bool mentions(const std::string& text, const char* phrase) { return text.find(phrase) != std::string::npos; }

template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("tuning a kernel that adds 100 to 10 gives 110, by the fastest candidate that is right") {
  for (const Device device : test::every_device(test::Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device);
    const auto out = stream.upload(Floats(kCount, 10));
    std::atomic<int> sweeps = 0;
    TunerOptions options = counting(sweeps);
    options.sweep.reference = 1;
    const Tuner<Bump> tuner({broken(), slow(), wrong(), quick()}, options);
    CHECK(&tuner(stream, kGrid, out, kCount) == &tuner.candidates()[3]);
    CHECK(stream.download(out) == Floats(kCount, 110));
    tuner(stream, kGrid, out, kCount);
    CHECK(stream.download(out) == Floats(kCount, 210));
    CHECK(sweeps == 1);

    const Sweep sweep = tuner.tune(stream, kGrid, out, kCount);
    CHECK(stream.download(out) == Floats(kCount, 210));
    CHECK(sweep.trials[0].outcome == Outcome::Skipped);
    CHECK(mentions(sweep.trials[0].reason, "48 is no block"));
    CHECK(sweep.trials[1].outcome == Outcome::Timed);
    CHECK(sweep.trials[2].outcome == Outcome::Wrong);
    CHECK(sweep.trials[2].reason == "out[999] is 210, not 310 as with " + sweep.trials[1].label);
  }
}

TEST_CASE("sums in another order agree, unless the tolerance is 0") {
  const Stream stream(Device::cpu());
  Floats values(5000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i < 1 ? 1e8F : 3.3F;
  const auto x = stream.upload(values);
  const auto out = stream.upload(Floats{0});
  const std::vector<DynamicKernel> candidates{tuning::Total<>({.BLOCK = 128}), tuning::Total<>({.BLOCK = 16})};
  const auto second = [&](const SweepOptions& options) {
    return sweep(
               stream, candidates, [](std::size_t) { return 1; }, {x, out, 5000}, options)
        .trials[1]
        .outcome;
  };
  CHECK(second({}) == Outcome::Timed);
  CHECK(second({.reference = 0, .tolerance = 0}) == Outcome::Wrong);
}

TEST_CASE("what cannot be tuned is refused, and memory is as it was") {
  const Stream stream(Device::cpu());
  const auto out = stream.upload(Floats(kCount, 10));
  CHECK(mentions(error_of([&] { Tuner<Bump>({broken(), broken()})(stream, kGrid, out, kCount); }), "None of the 2"));
  CHECK(
      mentions(error_of([&] { Tuner<Bump>({quick()})(stream, kGrid, out.data(), kCount); }), "`out` is a raw pointer"));
  CHECK(mentions(error_of([] { DynamicTuner({}, {}); }), "at least one"));
  CHECK(mentions(error_of([] { DynamicTuner({quick(), tuning::Total<>()}); }), "differ only"));
  const auto second_throws = [](const auto& constants) { return constants.SLOW ? throw std::logic_error("grid") : 8; };
  CHECK_THROWS_AS(Tuner<Bump>({quick(), slow()})(stream, second_throws, out, kCount), std::logic_error);
  CHECK(stream.download(out) == Floats(kCount, 10));
}

TEST_CASE("the default key rounds integers up to powers of two") {
  const TuningKey key = TuningKey::of({nullptr, 1000, 0.5, 1024U, 1025, 0, -3, true, ~0ULL});
  CHECK(std::vector(key.begin(), key.end()) == std::vector<std::int64_t>{1024, 1024, 2048, 0, -4, 1, 1LL << 62});
}

TEST_CASE("a tensor's extents are in the key") {
  const TuningKey key = TuningKey::of({Tensor<float>(nullptr, {0, 100}), 3});
  CHECK(std::vector(key.begin(), key.end()) == std::vector<std::int64_t>{0, 128, 4});
}

TEST_CASE("threads that share a tuner tune once for each key") {
  const Stream stream(Device::cpu());
  std::atomic<int> sweeps = 0;
  const Tuner<Bump> tuner({quick(), slow()}, counting(sweeps));
  std::vector<Buffer<float>> outs;
  for (int i = 0; i < 6; ++i) outs.push_back(stream.upload(Floats(kCount, 10)));
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 6; ++i)
      threads.emplace_back([&, i] { tuner(stream, TuningKey{i % 2}, kGrid, outs[i], kCount); });
  }
  CHECK(sweeps == 2);
  for (const auto& out : outs) CHECK(stream.download(out) == Floats(kCount, 110));
}

TEST_CASE("a stored winner is used for its own text, card and key alone") {
  const Stream stream(Device::cpu());
  const auto out = stream.upload(Floats(kCount, 10));
  const detail::TemporaryFolder folder;
  const std::string file = folder.path() + "/tuned.json";
  std::atomic<int> sweeps = 0;
  const auto runs_slow = [&](const TunerOptions& options) {
    return Tuner<Bump>({quick(), slow()}, options)(stream, kGrid, out, kCount).constants.SLOW != 0;
  };
  CHECK_FALSE(runs_slow(counting(sweeps, file)));
  detail::TuningEntry entry = detail::read_tuning_file(file).at(0);
  CHECK(entry.subject.key == std::vector<std::int64_t>{1024});

  entry.winner = "BLOCK=128 SLOW=true WRONG=false";
  detail::save_tuning_entry(file, entry);
  CHECK(runs_slow(counting(sweeps, file)));
  CHECK(runs_slow({.table = detail::read_file(file, 1 << 20), .tune = false}));
  CHECK(sweeps == 1);

  std::vector<detail::TuningEntry> strangers(3, entry);
  strangers[0].subject.text = "other text";
  strangers[1].subject.device = "another card";
  strangers[2].subject.key = {2048};
  const std::string other = folder.path() + "/other.json";
  for (const detail::TuningEntry& stranger : strangers) detail::save_tuning_entry(other, stranger);
  CHECK_FALSE(runs_slow({.file = other, .tune = false}));
  CHECK(detail::read_tuning_file(other).size() == 3);
}

TEST_CASE("a host class and a kernel read at run time find each other's winner, however they spell it") {
  const Stream stream(Device::cpu());
  const auto out = stream.upload(std::vector<std::uint64_t>(4));
  const detail::TemporaryFolder folder;
  const std::string file = folder.path() + "/tuned.json";
  std::atomic<int> sweeps = 0;
  using Shift = tuning::Shift<std::uint64_t>;
  const Source source = Source::file("tests/tuning/kernels.tg.hpp");
  const auto spelled = [&](const char* way) {
    return DynamicKernel(source, "tuning::shift", {{"T", "size_t"}, {"BLOCK", "0x10"}, {"WAY", way}});
  };
  const auto one = [](const auto&) { return 1; };
  const std::vector<Argument> arguments{out, 2.0, 4};
  const TuningKey key = TuningKey::of(arguments);

  DynamicTuner({spelled("Down")}, counting(sweeps, file)).tune(stream, key, one, arguments);
  CHECK(detail::read_tuning_file(file).at(0).winner == "BLOCK=16 WAY=4 WIDE=true");
  const TunerOptions stored{.file = file, .tune = false, .sweep = {.verify = false}};
  const Tuner<Shift> typed({Shift(), Shift({.BLOCK = 16, .WAY = tuning::Way::Down})}, stored);
  CHECK(typed(stream, one, out, 2, tuning::Way::Down).constants.BLOCK == 16);
  CHECK(DynamicTuner({spelled("Up"), spelled("Down")}, stored).choose(stream, key, one, arguments) == 1);
}

TEST_CASE("nothing is timed during a capture, and the graph is one launch") {
  for (const Device device : test::gpu_if_any()) {
    const Stream stream(device);
    const auto out = stream.upload(Floats(kCount, 10));
    std::atomic<int> sweeps = 0;
    TunerOptions options = counting(sweeps);
    options.sweep.reference = 1;
    const Tuner<Bump> tuner({broken(), slow(), quick()}, options);
    const Graph graph = Graph::capture(stream, [&] { tuner(stream, kGrid, out, kCount); });
    CHECK(sweeps == 0);
    graph.replay(stream);
    CHECK(stream.download(out) == Floats(kCount, 110));
    CHECK(&tuner(stream, kGrid, out, kCount) == &tuner.candidates()[2]);
  }
}

}  // namespace
}  // namespace tegula
