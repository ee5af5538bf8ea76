// <cmath> on tiles and inside `map`, against the host's library in `long double`.
#include <cmath>
#include <limits>
#include <numbers>

#include "simulation/written.hpp"

namespace tegula::test {
namespace {

using Wide = long double;

struct Function {
  const char* spelling;
  Wide (*expected)(Wide, Wide);
  double floor = 0;  // Near a root, the error is relative to this.
};

Wide inverse_of_erf(Wide y) {
  if (std::abs(y) >= 1 || std::isnan(y)) return std::abs(y) == 1 ? y * HUGE_VALL : NAN;
  Wide x = 0;
  for (int step = 0; step < 100; ++step)
    x -= (std::erf(x) - y) * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi_v<Wide>);
  return x;
}

#define AS_ON_THE_HOST(...)                                                                                 \
  {                                                                                                         \
#__VA_ARGS__, []([[maybe_unused]] Wide x, [[maybe_unused]] Wide y) -> Wide { return std::__VA_ARGS__; } \
  }
const Function kFunctions[] = {
    AS_ON_THE_HOST(tan(x)),
    AS_ON_THE_HOST(asin(x)),
    AS_ON_THE_HOST(acos(x)),
    AS_ON_THE_HOST(atan(x)),
    AS_ON_THE_HOST(sinh(x)),
    AS_ON_THE_HOST(cosh(x)),
    AS_ON_THE_HOST(asinh(x)),
    AS_ON_THE_HOST(acosh(x)),
    AS_ON_THE_HOST(atanh(x)),
    AS_ON_THE_HOST(cbrt(x)),
    AS_ON_THE_HOST(log10(x)),
    AS_ON_THE_HOST(logb(x)),
    AS_ON_THE_HOST(erfc(x)),
    AS_ON_THE_HOST(atan2(y, x)),
    AS_ON_THE_HOST(hypot(x, y)),
    AS_ON_THE_HOST(fmod(x, y)),
    AS_ON_THE_HOST(remainder(x, y)),
    AS_ON_THE_HOST(copysign(x, y)),
    AS_ON_THE_HOST(fdim(x, y)),
    AS_ON_THE_HOST(fmin(x, y)),
    AS_ON_THE_HOST(fmax(x, 2.0L)),
    AS_ON_THE_HOST(fabs(x)),
    AS_ON_THE_HOST(rint(x)),
    AS_ON_THE_HOST(ldexp(x, 3)),
    AS_ON_THE_HOST(signbit(x)),
    AS_ON_THE_HOST(isfinite(x)),
    AS_ON_THE_HOST(tgamma(x)),
    {"lgamma(fabs(x))", [](Wide x, Wide) { return std::lgamma(std::abs(x)); }, 1},
    {"(sqrtf(4) + fmaxf(1, 3)) * x + M_PI", [](Wide x, Wide) { return 5 * x + std::numbers::pi_v<Wide>; }, 4},
    {"erfinv(x)", [](Wide x, Wide) { return inverse_of_erf(x); }},
    {"sincos(x).first", [](Wide x, Wide) { return std::sin(x); }},
    {"sincos(x).second", [](Wide x, Wide) { return std::cos(x); }},
    {"sinpi(x)", [](Wide x, Wide) { return std::sin(std::numbers::pi_v<Wide> * x); }, 1e-2},
    {"cospi(x)", [](Wide x, Wide) { return std::cos(std::numbers::pi_v<Wide> * x); }, 1e-2},
    {"modf(x).first", [](Wide x, Wide whole) { return std::modf(x, &whole); }},
    {"frexp(x).first",
     [](Wide x, Wide) {
       int exponent = 0;
       return std::frexp(x, &exponent);
     }},
};
#undef AS_ON_THE_HOST

// Row f of `out` is function f of tiles, and the rows after those are the same of plain numbers.
std::string source_of_all(const std::string& type) {
  std::string of_tiles, cases;
  for (long f = 0; f < std::ssize(kFunctions); ++f) {
    std::string spelling = kFunctions[f].spelling;
    std::erase(spelling, 'L');
    of_tiles += text("store<unordered>(out + ", f, " * n + i, ", spelling, ", live);\n");
    cases += text("case ", f, ": return T(", spelling, ");\n");
  }
  return text("using T = ", type, ";\nvoid k(const T* xs, const T* ys, T* out, int n) {\n",
              "auto i = program_id(0) * 128 + arange<0, 128>(); auto live = i < n;\n",
              "auto x = load(xs + i, live), y = load(ys + i, live);\n", of_tiles,
              "constexpr int kCount = ", std::ssize(kFunctions), ";\nfor (int f = 0; f < n / n * kCount; ++f) {\n",
              "auto plain = [f](T x, T y) { switch (f) {\n", cases, "} return T(0); };\n",
              "store<unordered>(out + (kCount + f) * n + i, map(plain, x, y), live);\n}}");
}

TEST_CASE_TEMPLATE("the functions of <cmath> agree with the host's, on tiles and on plain numbers", T, float, double) {
  std::vector<T> x = random_values<T>(200, 1), y = random_values<T>(400, 2, -3, 3);
  for (const T value : random_values<T>(200, 3, -9, 9)) x.push_back(value);
  for (const T special : {0.0, -0.0, 1.0, -1.0, 0.999999, 1e-20, 2.5, HUGE_VAL, -HUGE_VAL, std::nan("")}) {
    for (const T other : {0.0, -2.0, HUGE_VAL, std::nan("")}) x.push_back(special), y.push_back(other);
  }
  const std::size_t n = x.size(), count = std::size(kFunctions);
  const DynamicKernel kernel = written(source_of_all(sizeof(T) == 4 ? "float" : "double"));
  on_every_device([&](const Stream& stream) {
    const Guarded<T> out(stream, 2 * count * n);
    kernel.launch(stream, cdiv(n, 128), {Guarded(stream, x), Guarded(stream, y), out, n});
    const std::vector<T> found = out.read();
    for (std::size_t row = 0; row < 2 * count; ++row) {
      const Function& function = kFunctions[row % count];
      std::size_t i = 0;
      for (; i < n; ++i) {
        const Wide wanted = function.expected(x[i], y[i]), got = found[row * n + i];
        if (T(wanted) == got || (std::isnan(wanted) && std::isnan(got))) continue;
        const Wide bound = 12 * std::numeric_limits<T>::epsilon() * std::max<Wide>(std::abs(wanted), function.floor);
        if (!(std::abs(got - wanted) <= bound + std::numeric_limits<T>::min())) break;
      }
      CHECK_MESSAGE(i == n, std::string(function.spelling) << " of " << x[i % n] << " and " << y[i % n] << " in row "
                                                           << row << " is " << found[row * n + i % n]);
    }
  });
}

TEST_CASE("habits from C++ get their remedy") {
  for (const auto& [statement, remedy] : {std::pair("store(x, std::sin(1.0F));", "without `std::`"),
                                          std::pair("store(x + i, load(p + i).key);", "member<&Struct::name>(t)"),
                                          std::pair("member<&S::rest>(load(p + i));", "s.name[0]")}) {
    const DynamicKernel kernel =
        written(text("struct S { float key, rest[3]; };\nvoid k(const S* p, float* x) { auto i = arange<0, 8>();\n",
                     statement, "}"));
    CHECK_ERROR(Compile, remedy, kernel.compile(Device::cpu()));
    if (has_nvrtc()) CHECK_ERROR(Compile, remedy, kernel.compile("sm_90"));
  }
}

TEST_CASE("a function of floating numbers refuses a tile of wide integers") {
  const DynamicKernel kernel = written("void k(int* x) {\nauto i = arange<0, 8>();\nstore(x + i, hypot(i, i)); }");
  const std::string message = error_of(ErrorKind::Compile, [&] { return kernel.compile(Device::cpu()); });
  CHECK_MESSAGE(has(message, "written.tg.hpp:3"), message);
  CHECK_MESSAGE(has(message, "cast<float>"), message);
}

}  // namespace
}  // namespace tegula::test
