// What the tuner takes to be right, and what memory it touches.
#include <tegula/detail/tuning_file.hpp>
#include <tegula/tegula.hpp>
#include <tegula/tuner.hpp>

#include "base/files.hpp"
#include "base/format.hpp"
#include "kernels.tg.hpp"
#include "runtime/errors.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

using Head = tuning::Head<>;
using Values = std::vector<float>;

const auto kOneProgram = [](const auto& /*candidate*/) { return 1; };
const SweepOptions kBrief{.timing = {.runs = 3, .warm_ups = 1, .rest = false}};

Head head(int block) { return Head({.BLOCK = block, .SLOW = block == 1024}); }

SweepOptions trusting(std::size_t reference) {
  SweepOptions options = kBrief;
  options.reference = reference;
  return options;
}

}  // namespace

TEST_CASE("trust: candidates that disagree are an error, whichever is first and however many agree") {
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const auto out = stream.upload(Values(1000, 10));
    const detail::TemporaryFolder folder;
    const std::string file = folder.path() + "/tuned.json";
    const std::vector<Head> candidates{head(768), head(768), head(1024)};
    for (const bool tunes : {true, false}) {
      const Tuner tuner(candidates, {.file = file, .tune = tunes, .sweep = kBrief});
      CHECK_ERROR(Check, "BLOCK=1024 SLOW=true: out[768] is 110, not 10 as with BLOCK=768",
                  tuner(stream, kOneProgram, out, 1000));
    }
    CHECK(!detail::is_file(file));
    CHECK(stream.download(out) == Values(1000, 10));
    Tuner(candidates, {.sweep = trusting(2)})(stream, kOneProgram, out, 1000);
    CHECK(stream.download(out) == Values(1000, 110));
  }
}

TEST_CASE("trust: a reference must exist and run") {
  const Stream stream(Device::cpu());
  const auto out = stream.upload(Values(8, 10));
  const std::vector candidates{tuning::Bump<>(), tuning::Bump<>({.BLOCK = 48})};
  CHECK_ERROR(InvalidArgument, "candidate 2, but there are 2", Tuner(candidates, {.sweep = trusting(2)}));
  CHECK_ERROR(Compile, "the reference, BLOCK=48",
              Tuner(candidates, {.sweep = trusting(1)})(stream, kOneProgram, out, 8));
}

TEST_CASE("trust: a winner serves other arguments of its key only once it has been checked on them") {
  const Stream stream(Device::cpu());
  const auto out = stream.upload(Values(1000, 10));
  const detail::TemporaryFolder folder;
  TunerOptions options{.file = folder.path() + "/tuned.json", .sweep = kBrief};
  std::string stages;
  options.sweep.progress = [&](std::string_view stage, std::size_t done, std::size_t) {
    if (done == 0 && stage != "compiling") stages.append(stage).append(" ");
  };
  const std::vector<Head> candidates{head(768), head(1024)};
  const auto block_at = [&](const Tuner<Head>& tuner, int n) {
    return +tuner(stream, kOneProgram, out, n).constants.BLOCK;
  };

  const Tuner first(candidates, options);
  for (const int n : {768, 700, 700, 768}) CHECK(block_at(first, n) == 768);
  CHECK(block_at(Tuner(candidates, options), 700) == 768);
  CHECK(stages == "checking timing checking ");
  CHECK_ERROR(Check, "disagree", block_at(first, 1000));
  CHECK_ERROR(Check, "disagree", block_at(Tuner(candidates, options), 1000));
  CHECK(first(stream, TuningKey{1024}, kOneProgram, out, 1000).constants.BLOCK == 768);  // The user's promise.

  // Version 1 does not say what its winners were checked on.
  const std::string stored = detail::read_file(options.file, 1 << 20);
  const std::string old =
      detail::replaced(detail::replaced(stored, "\"version\": 2", "\"version\": 1"), "checked", "x");
  CHECK(block_at(Tuner(candidates, {.table = old, .tune = false}), 768) == 768);
  CHECK_ERROR(Check, "disagree", block_at(Tuner(candidates, {.table = old, .tune = false}), 1000));
  CHECK(block_at(Tuner(candidates, {.table = old, .tune = false, .sweep = trusting(1)}), 1000) == 1024);

  options.sweep.reference = 1;
  stream.fill(out, 10);
  CHECK(block_at(Tuner(candidates, options), 1000) == 1024);
  CHECK(stream.download(out) == Values(1000, 110));
}

TEST_CASE("trust: arguments differ by any integer, stride, size or struct, and not by address or real number") {
  const auto digest = [](Arguments arguments) { return TuningKey::of(arguments).arguments_digest(); };
  float memory[8] = {};
  std::vector<Argument> many(20, 4);
  const std::uint64_t before = digest(many);
  many.back() = 3;
  CHECK(digest(many) != before);
  CHECK(digest({3, 4}) != digest({4, 3}));
  CHECK(digest({Tensor(memory, {2, 2}, {2, 1})}) != digest({Tensor(memory, {2, 2}, {4, 1})}));
  CHECK(digest({Span(memory, 3)}) != digest({Span(memory, 4)}));
  CHECK(digest({memory}) != digest({nullptr}));
  const short small[2] = {1, 2};
  CHECK(digest({Argument::bytes_of(small[0])}) != digest({Argument::bytes_of(small[1])}));
  CHECK(digest({Span(memory, 3), 0.5}) == digest({Span(memory + 1, 3), 0.25}));
  CHECK(TuningKey{4}.arguments_digest() == 0);
}

TEST_CASE("trust: a capture gets no candidate that was not checked") {
  const Stream stream(Device::cpu());
  const auto out = stream.upload(Values(1000, 10));
  const auto capture = [&](const Tuner<Head>& tuner) {
    return Graph::capture(stream, [&] { tuner(stream, kOneProgram, out, 1000); });
  };
  CHECK_ERROR(InvalidArgument, "Launch it once before", capture(Tuner<Head>({head(768), head(1024)})));
  capture(Tuner<Head>({head(768), head(1024)}, {.sweep = trusting(1)})).replay(stream);
  CHECK(stream.download(out) == Values(1000, 110));
}

TEST_CASE("trust: memory behind a table of pointers or of addresses is refused") {
  const Source source = Source::string(R"(
    void pointers(float* const* table) { tg::store(table[0], tg::load(table[0]) + 1); }
    void addresses(const uint64_t* table) { tg::store(reinterpret_cast<float*>(table[0]), 1.0F); }
    void address(uint64_t at) { tg::store(reinterpret_cast<float*>(at), 1.0F); })");
  const Stream stream(Device::cpu());
  const auto out = stream.upload(Values{0});
  const auto table = stream.upload(std::vector{out.data()});
  const auto tune = [&](const char* name, const Argument& argument) {
    return sweep(stream, {DynamicKernel(source, name)}, kOneProgram, {argument}, kBrief);
  };
  CHECK_ERROR(InvalidArgument, "`table` points to what is not numbers", tune("pointers", table));
  CHECK_ERROR(InvalidArgument, "`table` holds the address", tune("addresses", table.as<std::uint64_t>()));
  CHECK_ERROR(InvalidArgument, "`at` holds the address", tune("address", reinterpret_cast<std::uint64_t>(out.data())));
  CHECK(stream.download(out) == Values{0});
}

TEST_CASE("trust: what another stream writes to an output's buffer during a sweep is kept") {
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const Stream other(device);
    const auto out = stream.upload(Values(1000, 10));
    float last = 0;
    SweepOptions options = kBrief;
    options.progress = [&](std::string_view stage, std::size_t, std::size_t) {
      if (stage == "compiling") return;
      other.fill(out.subspan(500), ++last);
      other.sync();
    };
    Tuner<Head>({head(768), head(1024)}, {.sweep = options})(stream, kOneProgram, out, 500);
    CHECK(stream.download(out.subspan(0, 500)) == Values(500, 110));
    CHECK(stream.download(out.subspan(500)) == Values(500, last));
  }
}

TEST_CASE("trust: the copies that a sweep runs on overlap and are aligned as the real arrays are") {
  // The second candidate writes what the first would only if it is given the real layout.
  const Source source = Source::string(R"(template <bool FIXED> void layout(const float* in, float* out) {
    const auto at = reinterpret_cast<uint64_t>(out);
    tg::store(out, FIXED ? 2 + 12 + 7.0F : (out - in) + at % 256 + tg::load(in));
  })");
  const Stream stream(Device::cpu());
  const auto all = stream.upload(Values(16, 7));
  const DynamicKernel fixed(source, "layout", {{"FIXED", "true"}});
  const Sweep result = sweep(stream, {fixed, fixed.with({{"FIXED", "false"}}, {})}, kOneProgram,
                             {all.subspan(1, 4), all.subspan(3, 8)}, trusting(0));
  CHECK(result.trials[1].outcome == Trial::Outcome::Timed);
  CHECK(stream.download(all) == Values(16, 7));
}

}  // namespace tegula::test
