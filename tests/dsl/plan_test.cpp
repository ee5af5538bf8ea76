// What the planner makes of kernels as users spell them. None of this needs a GPU.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <tegula/report.hpp>
#include <tegula/tegula.hpp>

#include "runtime/errors.hpp"
#include "support/devices.hpp"
#include "text.hpp"

namespace tegula::test {
namespace {

using Kind = Finding::Kind;

DynamicKernel planned_kernel(const std::string& source) {
  return {Source::string(kKernelHeading + source, "mine.tg.hpp"), "k"};
}

/// A null pointer is aligned, and stands for any that is.
Report report_on(const std::string& source, const std::vector<Argument>& like = {}) {
  Report report = inspect(planned_kernel(source), "sm_90", like);
  CHECK_MESSAGE(report.plan.origin != Plan::Origin::Types, report.text());
  return report;
}

/// Of the loads and stores of this element size, in the order of the text's lines.
std::vector<int> widths(const Report& report, int element_bytes) {
  std::vector<int> bytes;
  for (const Finding& finding : report.findings) {
    if (finding.element_bytes == element_bytes) bytes.insert(bytes.end(), finding.count, finding.bytes);
  }
  return bytes;
}

int count_of(const Report& report, Kind kind, bool in_loop) {
  int count = 0;
  for (const Finding& finding : report.findings)
    count += finding.kind == kind && finding.in_loop == in_loop ? finding.count : 0;
  return count;
}

const std::string kCopy = R"(
  void k(const bf16* x, bf16* y, const int* rows, int n, int stride_i, int stride_j) {
    auto i = program_id(0) * 64 + arange<0, 64>();
    auto j = program_id(1) * 64 + arange<0, 64>();
    auto offset = OFFSET;
    auto value = load(x + offset);
    store(y + offset, value);
  })";

Report copy_with(const std::string& offset, int n, int stride_i, int stride_j) {
  return report_on("#define OFFSET " + offset + kCopy, {nullptr, nullptr, nullptr, n, stride_i, stride_j});
}

const std::vector kBothWide = {16, 16};

TEST_CASE("every family of operations can be traced") {
  if (!has_nvrtc()) return;
  std::string names = "#define NAMED(name)\n";
  for (const auto& entry : std::filesystem::directory_iterator("dsl/tegula/dsl/families")) {
    std::string slashes, heading, first_name;
    std::ifstream(entry.path()) >> slashes >> heading >> first_name;
    names += text("NAMED(", first_name, ")\n");
  }
  const Report report = report_on(names + R"(void k(const int* x, int* y) {
    auto i = arange<0, 256>();
    store(y + i, histogram<256>(load(x + i)));
  })");
  CHECK(report.plan.origin == Plan::Origin::Trace);
}

TEST_CASE("a number that starts as -1 is not taken for a tile") {
  if (!has_nvrtc()) return;
  const Report report = report_on(R"(void k(const f16* a, float* y, int n, int d) {
    int last = -1;
    auto at = column(arange<0, 64>()) * 64 + arange<0, 64>();
    auto acc = zeros<float, 64, 64>();
    if (n > 16) last = n / d;
    for (int s = 0; s <= last; ++s) acc += dot(load(a + at + s * 4096), load(a + at - s * 4096));
    store(y + at, acc);
  })");
  CHECK(report.plan.rings.size() == 2);
}

TEST_CASE("strides, gathers and remainders on either axis move 16 bytes at a time") {
  if (!has_nvrtc()) return;
  for (const char* offset :
       {"column(i) * stride_i + j * stride_j", "column(i % n) * stride_i + j % n * stride_j",
        "program_id(2) / 3 * n + program_id(2) % 3 * n * n + (n * n + column(i) * stride_i) + j * stride_j"}) {
    for (const bool is_turned : {false, true}) {
      const Report report = copy_with(offset, 256, is_turned ? 1 : 512, is_turned ? 512 : 1);
      CHECK_MESSAGE(widths(report, 2) == kBothWide, report.text());
      CHECK(count_of(report, Kind::Conversion, false) == 0);
    }
  }
  for (const Report& report : {copy_with("column(load(rows + i, i < n)) * stride_i + j * stride_j", 16383, 512, 1),
                               copy_with("column(i) * stride_i + load(rows + j, j < n) * stride_j", 16383, 1, 512)}) {
    CHECK_MESSAGE(widths(report, 2) == kBothWide, report.text());
    CHECK(count_of(report, Kind::Conversion, false) == 0);
  }
}

TEST_CASE("a narrow access says why") {
  if (!has_nvrtc()) return;
  const std::string strided = "column(i) * stride_i + j * stride_j";
  CHECK(has(copy_with(strided, 16, 513, 1).text(), "not wider because `stride_i` is no multiple of 16"));
  CHECK(has(copy_with(strided, 16, 512, 3).text(), "not wider because the stride `stride_j` is not 1"));
  CHECK(has(copy_with(strided + " + 1", 16, 512, 1).text(), "own offset leaves the addresses unaligned"));
  const Report gather = copy_with("column(i) * stride_i + load(rows + j)", 16, 512, 1);
  CHECK(has(gather.text(), "not adjacent along any axis"));
  CHECK(has(gather.text(), "mine.tg.hpp:8: auto value = load(x + offset);"));
}

TEST_CASE("an odd argument narrows only the accesses that it touches") {
  if (!has_nvrtc()) return;
  const Report report = report_on(R"(
    void k(const float* x, const float* y, float* out, int shift) {
      auto i = program_id(0) * 1024 + arange<0, 1024>();
      auto a = load(x + shift + i);
      auto b = load(y + i);
      store(out + i, a + b);
    })",
                                  {nullptr, nullptr, nullptr, 3});
  CHECK(widths(report, 4) == std::vector{4, 16, 16});
  CHECK(count_of(report, Kind::Fallback, false) == 0);
}

TEST_CASE("the last of many arguments has its facts") {
  if (!has_nvrtc()) return;
  std::string unused;
  std::vector<Argument> like = {nullptr};
  for (int k = 0; k < 200; ++k, like.emplace_back(3)) unused += text("int, ");
  like.emplace_back(1);
  const Report report =
      report_on(text("void k(float* x, ", unused, "int stride) { store(x + arange<0, 1024>() * stride, 1); }"), like);
  CHECK(widths(report, 4) == std::vector{16});
}

TEST_CASE("spelling does not change the code") {
  if (!has_nvrtc()) return;
  const std::string body =
      "{ auto i = program_id(0) * 2048 + arange<0, 2048>(); store(y + i, load(x + i, i < n) * load(s), i < n); }";
  for (const char* heading : {"void k(const bf16* x, const float* s, bf16* y, int n)",
                              "void k(const float* s, const bf16* x, bf16* y, int n)",
                              "using half_t = bf16; void k(const half_t* x, const float* s, half_t* y, int n)"}) {
    CHECK(widths(report_on(heading + body), 2) == std::vector{16, 16});
  }
  const std::string copy = "#define OFFSET column(i) * stride_i + j" + kCopy;
  const std::string unused =
      "\ninline float other(float dot, bool full) { float load = dot; return full ? load : 0; }\n";
  CHECK(planned_kernel(copy + unused).compile("sm_90").binary == planned_kernel(copy).compile("sm_90").binary);
  CHECK(planned_kernel(unused + copy).compile("sm_90").binary == planned_kernel(copy).compile("sm_90").binary);
}

const std::string kProduct = R"(
  void k(const f16* a, const f16* b, const int* rows, const float* scales, float* c, int steps, int stride) {
    auto i = arange<0, 64>();
    auto pa = a + column(load(rows + i)) * stride + i;
    auto pb = b + column(i) * stride + i;
    auto acc = zeros<float, 64, 64>();
    auto plain = zeros<float, 64, 64>();
    for (int step = 0; step < steps; ++step, pa += 64, pb += 64 * stride) {
      auto x = load(pa);
      auto y = load(pb);
      STEP;
    }
    store(c + column(i) * 64 + i, acc);
    store(c + 4096 + column(i) * 64 + i, plain);
  })";

TEST_CASE("a product that is added costs what one with an accumulator does") {
  if (!has_nvrtc()) return;
  const auto cost_of = [](const std::string& step) {
    const Code code = planned_kernel("#define STEP " + step + kProduct).compile("sm_90");
    return std::pair(code.registers, code.binary.size());
  };
  const auto given = cost_of("acc = dot(x, y, acc)");
  CHECK(cost_of("acc += dot(x, y)") == given);
  CHECK(cost_of("acc = dot(x, y) + acc") == given);
  CHECK(report_on("#define STEP auto s = dot(x, y); s += acc; acc = s * s" + kProduct).plan.fused_products.empty());
}

TEST_CASE("indices, scales and an unrelated sum are not converted in a loop") {
  if (!has_nvrtc()) return;
  const Report report = report_on(
      "#define STEP acc += dot(x, y) * column(load(scales + step * 64 + i)) * load(scales + i); plain += load(scales + "
      "step * 4096 + column(i) * 64 + i)" +
      kProduct);
  CHECK_MESSAGE(count_of(report, Kind::Conversion, true) == 0, report.text());
  CHECK(count_of(report, Kind::Barrier, true) == 0);
}

TEST_CASE("double is used only where it is asked for, and is reported") {
  if (!has_nvrtc()) return;
  const auto doubles_in = [](const std::string& value) {
    return count_of(
        report_on("void k(const float* x, const int* w, float* y) { auto i = arange<0, 512>(); store(y + i, " + value +
                  "); }"),
        Kind::Double, false);
  };
  CHECK(doubles_in("load(x + i) + where(load(w + i) > 0, 0, -1.0e6)") == 0);
  CHECK(doubles_in("cast<bf16>(load(w + i))") == 0);
  CHECK(doubles_in("exp(cast<double>(load(x + i)))") > 0);
}

TEST_CASE("a kernel that a plan would break still compiles, and says so") {
  if (!has_nvrtc()) return;
  const std::string start = "void k(float* x, int n) { auto i = arange<0, 64>(); auto j = i % n; ";
  const std::string end = " store(x + column(i) * 64 + j, 1); }";
  CHECK(report_on(start + end).plan.lazy_indices);
  CHECK(has(report_on(start + "j = j * 2;" + end).text(), "because the kernel assigns to one"));
  CHECK(!report_on(start + "j = n > 3 ? j : i / n;" + end).plan.lazy_indices);
  const Report own =
      report_on("template <int N = 2> int load(int x) { return N * x; }\n" + start + "x += load(8);" + end);
  CHECK(widths(own, 4) == std::vector{16});
}

TEST_CASE("the simulator runs the plan that a GPU would") {
  if (!has_nvrtc()) return;
  const std::string vector = "void k(float* x, int n) { auto i = arange<0, 1024>(); store(x + i, 1, i < n); }";
  for (const std::string& source : {vector, "#define STEP acc += dot(x, y)" + kProduct}) {
    const DynamicKernel kernel = planned_kernel(source);
    CHECK(kernel.compile(simulator()).plan == kernel.compile("sm_90").plan);
  }
  CHECK(planned_kernel(vector).compile(simulator()).plan.origin == Plan::Origin::Guess);
}

}  // namespace
}  // namespace tegula::test
