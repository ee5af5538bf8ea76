// What must not compile. Each mistake has a twin that does, and a message in the user's words at the user's line.
#include <doctest/doctest.h>

#include <algorithm>
#include <tegula/tegula.hpp>

#include "runtime/errors.hpp"
#include "support/devices.hpp"
#include "text.hpp"

namespace tegula::test {
namespace {

struct Mistake {
  std::string wrong, right, message;
};

const Mistake kMistakes[] = {
    {"t + arange<0, 16>()", "t + column(arange<0, 16>())", "do not broadcast"},
    {"if (t > 0) return", "if (any(t > 0)) return", "not one condition"},
    {"t[0]", "at<0, 0>(t)", "no []"},
    {"*(x + i)", "load(x + i)", "use load"},
    {"~(i < 3)", "!(i < 3)", "use !"},
    {"auto m = i < 3; m = m && t > 0", "Tile<bool, 8> m = i < 3; m = m && t > 0", "cannot be reassigned"},
    {"auto j = i; j = j * 2", "auto j = i; j += 2", "cannot be reassigned"},
    {"t = zeros<float, 4>()", "t = zeros<int, 8>()", "another shape"},
    {"store(x + i, t)", "store(out + i, t)", "pointer to const"},
    {"store(t, out + i)", "store(out + i, 1)", "addresses first"},
    {"store(out, t)", "store(out, sum(t))", "must broadcast to the addresses"},
    {"load(i)", "load(x + i, i < 2, t)", "needs addresses"},
    {"load(x + i, column(i) < 2)", "load(x + column(i) + i, column(i) < 2)", "must broadcast to the addresses"},
    {"load(x + i, 8)", "load(x + i, true)", "a mask is a condition"},
    {"store(out + i, i < 3, t)", "store(out + i, t, i < 3)", "a mask is a condition"},
    {"atomic_add(out + i, i < 3, t)", "atomic_add(out + i, t, i < 3)", "a mask is a condition"},
    {"compact(i < 3, t)", "compact(t, i < 3)", "a mask is a condition"},
    {"histogram<8>(i, 3)", "histogram<8>(i, i < 3)", "a mask is a condition"},
    {"atomic_and(out + i, 1)", "atomic_max(out + i, 1)", "takes integers"},
    {"arange<4, 4>()", "arange<4, 5>()", "1 to 262144"},
    {"arange<0, 262145>()", "arange<0, 262144>()", "1 to 262144"},
    {"column(arange<0, 1024>()) + arange<0, 512>()", "column(arange<0, 512>()) + arange<0, 512>()", "1 to 262144"},
    {"zeros<int, 1, 1, 1, 1, 1>()", "zeros<int, 1, 1, 1, 1>()", "at most 4 axes"},
    {"sum<1>(t)", "sum<-1>(t)", "no such axis"},
    {"trans(t)", "trans(column(t))", "two axes"},
    {"permute<0, 0>(column(t))", "permute<1, 0>(column(t))", "each axis"},
    {"reshape<3, 3>(t)", "reshape<2, 4>(t)", "number of lanes"},
    {"slice<0, 4, 9>(t)", "slice<0, 4, 8>(t)", "extent"},
    {"split(t)", "split(reshape<4, 2>(t))", "extent 2"},
    {"gather<0>(t, t)", "gather<0>(t, i)", "integer indices"},
    {"bitcast<int16_t>(t)", "bitcast<int32_t>(t)", "one size"},
    {"auto v = infinity<int>", "auto v = highest<int>", "no infinity"},
    {"sin(i)", "sin(cast<float>(i)) + sin(cast<int16_t>(i)) + pow(t, i)", "cast<float>"},
    {"pow(2, i)", "pow(2.0F, i)", "two integers"},
    {"t % 2", "i % 2", "integers"},
    {"t & 1", "bitcast<int>(t) & 1", "integers"},
};

/// The statement is on line 6.
DynamicKernel kernel_with(const std::string& statement) {
  return {Source::string(text(kKernelHeading, "void kernel(const float* x, float* out) {\n",
                              "  auto i = arange<0, 8>();\n  auto t = load(x + i);\n  ", statement, ";\n}\n"),
                         "mine.tg.hpp"),
          "kernel"};
}

void check_refused(const Mistake& mistake, const std::string& target) {
  CAPTURE(mistake.wrong);
  const std::string message = error_of(ErrorKind::Compile, [&] { (void)kernel_with(mistake.wrong).compile(target); });
  CAPTURE(message);
  const std::string first_line = message.substr(0, message.find('\n'));
  CHECK(has(first_line, "mine.tg.hpp:6:"));
  CHECK(has(first_line, mistake.message));
  CHECK(std::count(message.begin(), message.end(), '\n') < 40);
}

TEST_CASE("mistakes are refused at the user's line, in the user's words") {
  std::string twins;
  for (const Mistake& mistake : kMistakes) twins += "{ " + mistake.right + "; } ";
  for (const std::string target : {"cpu", "sm_90"}) {
    if (target != "cpu" && !has_nvrtc()) continue;
    CAPTURE(target);
    CHECK_NOTHROW((void)kernel_with(twins).compile(target));
    for (const Mistake& mistake : kMistakes) check_refused(mistake, target);
  }
}

TEST_CASE("a GPU compile refuses a write through a plain pointer") {
  if (!has_nvrtc()) return;
  check_refused({"*out = sum(t)", "", "Use store"}, "sm_90");
  CHECK_NOTHROW((void)kernel_with("store(out, *x)").compile("sm_90"));
}

}  // namespace
}  // namespace tegula::test
