// When a plain loop's loads run ahead, and what a user is told when they do not.
#include <random>
#include <tegula/bundle.hpp>
#include <tegula/report.hpp>

#include "dsl/text.hpp"
#include "reference.hpp"
#include "runtime/errors.hpp"

namespace tegula::test {
namespace {

DynamicKernel looping(const std::string& step, const Options& options = {}) {
  return {
      Source::string(kKernelHeading + R"(void k(const f16* a, f16* w, float* out, int* flag, int steps, int stride) {
    auto i = column(arange<0, 64>());
    auto j = arange<0, 64>();
    auto acc = zeros<float, 64, 64>();
    for (int s = 0; s < steps; ++s) {
      auto at = s * 64 + i * stride + j;
      )" + step + "\n}\nstore(out + i * 64 + j, acc);\n}"),
      "k",
      {},
      options};
}

const std::string kPlainStep = "acc += dot(load(a + at), load(a + at + 4096));";

std::string reasons_for(const DynamicKernel& kernel, int stride = 64) {
  const Plan plan = kernel.compile("sm_90", {nullptr, nullptr, nullptr, nullptr, 5, stride}).plan;
  std::string all = plan.rings.empty() ? "plain: " : "ahead: ";
  for (const std::string& reason : plan.reasons) all += reason + "\n";
  return all;
}

TEST_CASE("a plain loop runs ahead with no barrier, on each architecture") {
  if (!has_nvrtc()) return;
  for (const char* architecture : {"sm_80", "sm_90", "sm_120"}) {
    const Report report = inspect(looping(kPlainStep), architecture);
    CHECK_MESSAGE(has(report.text(), "runs ahead"), report.text());
    CHECK(report.plan.rings.size() == 2);
    CHECK(report.resources.warps == 8);
    CHECK(report.resources.spill_bytes == 0);
    REQUIRE(report.occupancy.has_value());
    CHECK(report.occupancy->programs >= report.plan.programs);
    for (const Finding& finding : report.findings) {
      CHECK(
          !(finding.in_loop && (finding.kind == Finding::Kind::Barrier || finding.kind == Finding::Kind::Conversion)));
    }
  }
  const Code portable = looping(kPlainStep).compile("compute_80");
  CHECK((portable.binary.empty() && has(portable.ptx, "cp.async.mbarrier.arrive")));
  CHECK(has(looping(kPlainStep).source("sm_90"), "#define TG_PRODUCER 1"));
}

TEST_CASE("the option stages pins the stages, or turns them off") {
  if (!has_nvrtc()) return;
  CHECK(looping(kPlainStep, {.stages = 5}).compile("sm_90").plan.stages == 5);
  CHECK(reasons_for(looping(kPlainStep, {.stages = 1})) ==
        "plain: no load runs ahead, because the option `stages` is 1\n");
  CHECK(has(reasons_for(looping(kPlainStep, {.stages = 16})),
            "plain: no load runs ahead, because 16 stages would take 257 KiB"));
  CHECK_ERROR(InvalidArgument, "stages = 17", looping(kPlainStep, {.stages = 17}));
}

TEST_CASE("a load that cannot run ahead says why") {
  if (!has_nvrtc()) return;
  const auto expect = [](const std::string& reasons, const char* start, const char* words) {
    CHECK_MESSAGE((reasons.starts_with(start) && has(reasons, words)), reasons);
  };
  expect(reasons_for(looping("acc += dot(load(a + at), load(w + at));")), "ahead", "its pointer is to non-const");
  expect(reasons_for(looping("acc += dot(load(a + at), load(a + at + int(sum(acc)) * 16));")), "ahead",
         "depend on a reduction");
  expect(reasons_for(looping("acc += dot(load(a + at), load(a + at + flag[s] * 16));")), "ahead", "depend on memory");
  expect(reasons_for(looping(kPlainStep), 65), "plain", "multiples of 16");
  expect(reasons_for(looping(kPlainStep + "if (sum(acc) > 9) break;")), "plain", "a branch around the loads");
  expect(reasons_for(looping("if (atomic_add(flag, 1) > 9) break;" + kPlainStep)), "plain",
         "a branch around the loads");
  expect(reasons_for(looping("if (flag[s] != 0) continue;" + kPlainStep)), "plain", "a branch depends on memory");
}

TEST_CASE("an atomic may decide the work that follows the loads, but a wait for one holds them back") {
  if (!has_nvrtc()) return;
  const std::string last_sums =
      "if (atomic_add(flag, 1) == 3) for (int k = 0; k < stride; ++k) acc += load(out + k * 64 + j);";
  CHECK(reasons_for(looping(kPlainStep + last_sums)) == "ahead: ");
  CHECK(reasons_for(looping("while (atomic_load(flag) < s) {}" + kPlainStep)).starts_with("plain"));
  CHECK(reasons_for(looping("for (int k = 0; atomic_load(flag + k) < s; ++k) {}" + kPlainStep)).starts_with("plain"));
}

TEST_CASE("products off the tensor cores run ahead only on request") {
  if (!has_nvrtc()) return;
  const std::string step = "acc += dot(cast<float>(load(a + at)), cast<float>(load(a + at + 4096)));";
  CHECK(reasons_for(looping(step)).starts_with("plain: no load runs ahead, because products off the tensor cores"));
  CHECK(reasons_for(looping(step, {.stages = 3})) == "ahead: ");
}

TEST_CASE("maths on a product's result does not hold the loads back") {
  if (!has_nvrtc()) return;
  const std::string maths =
      "acc = tanh(acc) + exp(acc) / float(steps) + erf(acc) + sin(acc) + pow(acc, acc) + sqrt(log(acc));";
  CHECK(reasons_for(looping(kPlainStep + maths, {.warps = 8})) == "ahead: ");
}

// ptxas can give `kept` and the second product's left operand the same registers, if the loop has a branch.
TEST_CASE("a left operand stays whole in registers across a loop with a branch and another product") {
  constexpr int kSide = 128, kSteps = 3;
  const auto source = Source::string(kKernelHeading + R"(void k(const f16* a, const f16* b, float* out, int steps) {
    auto at = column(arange<0, 128>()) * 128 + arange<0, 128>();
    auto kept = cast<f16>(load(a + at) * 2);
    auto acc = zeros<float, 128, 128>();
    for (int s = 0; s < steps; ++s) {
      auto x = dot(kept, load(b + s * 16384 + at));
      if (s == steps - 1) x = where(column(arange<0, 128>()) >= arange<0, 128>(), x, 0);
      acc = dot(cast<f16>(x), load(b + s * 16384 + at), acc);
    }
    store(out + at, acc);
  })");
  std::mt19937 random(1);
  std::vector<f16> a(std::size_t{kSide} * kSide), b(kSteps * a.size());
  for (std::vector<f16>* values : {&a, &b})
    std::ranges::generate(*values, [&] { return static_cast<float>(random() % 3) - 1; });
  std::vector<float> expected(a.size());
  for (int s = 0; s < kSteps; ++s) {
    const f16* const right = &b[s * a.size()];
    for (int i = 0; i < kSide; ++i) {
      for (int k = 0; k < (s == kSteps - 1 ? i + 1 : kSide); ++k) {
        float x = 0;
        for (int d = 0; d < kSide; ++d) x += 2 * float{a[i * kSide + d]} * float{right[d * kSide + k]};
        for (int j = 0; j < kSide; ++j) expected[i * kSide + j] += x * float{right[k * kSide + j]};
      }
    }
  }
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    for (const int stages : {0, 1}) {
      const auto out = stream.alloc<float>(a.size());
      const auto left = stream.upload(a), right = stream.upload(b);
      DynamicKernel(source, "k", {}, {.warps = 8, .stages = stages}).launch(stream, 1, {left, right, out, kSteps});
      CHECK(stream.download(out) == expected);
    }
  }
}

TEST_CASE("tensors run ahead through TMA") {
  if (!has_nvrtc()) return;
  const DynamicKernel kernel(Source::string(kKernelHeading + R"(
    void k(Tiled<const bf16, 64, 64> a, Tiled<const bf16, 64, 64> b, Tiled<bf16, 64, 64> c) {
      for (auto [i, j] : tiles(c)) {
        auto acc = zeros<float, 64, 64>();
        for (int s = 0; s < tile_count<1>(a); ++s) acc += dot(load(a, i, s), load(b, s, j));
        store(c, i, j, acc);
      }
    })"),
                             "k");
  const Code code = kernel.compile("sm_90");
  CHECK(code.plan.rings.size() == 2);
  CHECK(has(code.ptx, "cp.async.bulk.tensor.4d.shared"));
  CHECK(!has(code.ptx, "cp.async.cg"));
  // Bytes that were announced apart from the arrival could be overtaken by it.
  CHECK(has(code.ptx, "mbarrier.arrive.expect_tx"));
  CHECK(!has(code.ptx, "cp.async.mbarrier.arrive"));
}

// Each step reads what the one before has stored, which a load that ran ahead would miss.
TEST_CASE("a launch whose input overlaps an output keeps its loads in their place") {
  const DynamicKernel kernel = looping(
      "acc = dot(load(a + s * 4096 + i * 64 + j), full<f16, 64, 64>(1.0F / 64)) + 1; store(w + (s + 1) * 4096 + i * 64 "
      "+ j, acc);"
      "store(flag, s);");
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto tiles = stream.upload(std::vector<f16>(6 * 4096)), apart = stream.alloc<f16>(6 * 4096);
    const auto out = stream.alloc<float>(4096);
    const auto flag = stream.alloc<int>(1);
    kernel.launch(stream, 1, {tiles, apart, out, flag, 5, 64});
    CHECK(stream.download(out) == std::vector<float>(4096, 1));
    kernel.launch(stream, 1, {tiles, tiles, out, flag, 5, 64});
    CHECK(stream.download(out) == std::vector<float>(4096, 5));
  }
}

}  // namespace
}  // namespace tegula::test
