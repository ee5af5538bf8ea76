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
    {"t = zeros<float, 4>()", "t = zeros<int16_t, 8>()", "another shape"},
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
    {"reshape<3, 3>(t)", "reshape<2, 4>(t)", "number of elements"},
    {"slice<0, 4, 9>(t)", "slice<0, 4, 8>(t)", "extent"},
    {"split(t)", "split(reshape<4, 2>(t))", "extent 2"},
    {"gather<0>(t, t)", "gather<0>(t, i)", "integer indices"},
    {"bitcast<int16_t>(t)", "bitcast<int32_t>(t)", "one size"},
    {"auto v = infinity<int>", "auto v = highest<int>", "no infinity"},
    {"sin(i)", "sin(cast<float>(i)) + sin(cast<int16_t>(i)) + pow(t, i)", "cast<float>"},
    {"pow(2, i)", "pow(2.0F, i)", "two integers"},
    {"sum(t, 0)", "sum<0>(t)", "write sum<0>(t)"},
    {"cumsum(t, 0)", "cumsum<0>(t)", "write cumsum<0>(t)"},
    {"x += i", "auto p = x + i; p += 8", "auto p = x + offsets"},
    {"multiple_of<8>(i)", "multiple_of<8>(program_id(0) * 8)", "leave it out for a tile"},
    {"multiple_of(i, 8)", "multiple_of<8>(8)", "leave it out for a tile"},
    {"arange(0, 8)", "arange<0, 8>()", "arange<0, N>()"},
    {"auto b = cast<uint8_t>(t); b = b / 255.0F", "auto b = cast<uint8_t>(t); b = cast<uint8_t>(b / 2.0F)", "cast<T>"},
    {"auto w = cast<int8_t>(t); w *= 0.4F", "auto w = cast<float>(t); w *= 0.4", "cut floats down"},
    {"auto w = cast<int8_t>(t); w += 1", "auto w = cast<int8_t>(t); w = 100", "cannot hold every value"},
    {"auto h = cast<bf16>(t); h = cast<float>(h)", "auto h = cast<bf16>(t); t = h", "would round"},
    {"auto h = zeros<bf16, 8>(); h += 1", "auto h = zeros<bf16, 8>(); h = 0.5", "would round"},
    {"auto h = cast<bf16>(t); h = cast<f16>(t)", "auto h = cast<bf16>(t); h = cast<f8e4m3>(t)", "would round"},
    {"t = cast<double>(t)", "t = i * 0.5", "would round"},
    {"t = i", "t = program_id(0)", "would round"},
    {"auto k = cast<int>(t); k = cast<uint32_t>(t)", "auto k = cast<int>(t); k = cast<uint16_t>(t)", "cannot hold"},
    {"auto k = cast<int>(t); k = program_id(0)", "auto k = cast<int>(t); k = 7L", "cast"},
    {"auto k = cast<int8_t>(t); k = 300", "auto k = cast<uint32_t>(t); k = 0", "cast"},
    {"auto j = i; j += program_id(0) * 8", "auto j = cast<int64_t>(i); j += program_id(0) * 8", "cast<int64_t>"},
    {"bf16 h = 0; h += 1", "bf16 h = 0; h = cast<bf16>(h + 1)", "would round"},
    {"bf16 h = 0; h = h + 1", "bf16 h = 0; h = 1", "would round"},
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

TEST_CASE("errors show shapes as a user writes them") {
  for (const std::string target : {"cpu", "sm_90"}) {
    if (target != "cpu" && !has_nvrtc()) continue;
    const auto error_in = [&](const std::string& statement) {
      return error_of(ErrorKind::Compile, [&] { (void)kernel_with(statement).compile(target); });
    };
    const std::string mismatch = error_in("zeros<float, 64, 128>() + t");
    CHECK_MESSAGE(has(mismatch, "the shapes are 64x128 and 8"), mismatch);
    const std::string no_number = error_in("float one = zeros<float, 64, 128>()");
    CHECK_MESSAGE((has(no_number, "64x128 tile of float") && !has(no_number, "Held")), no_number);
  }
}

TEST_CASE("a GPU compile refuses a write through a plain pointer") {
  if (!has_nvrtc()) return;
  check_refused({"*out = sum(t)", "", "Use store"}, "sm_90");
  CHECK_NOTHROW((void)kernel_with("store(out, *x)").compile("sm_90"));
}

}  // namespace
}  // namespace tegula::test
