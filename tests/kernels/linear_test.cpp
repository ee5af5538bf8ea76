#include "kernels/arrays.hpp"

namespace tegula::test {
namespace {

template <class T>
void check_gemv(const Stream& stream, int rows, int columns, int group) {
  CAPTURE(columns);
  const auto q = random_values<std::uint32_t>(rows * columns, 1, 0, 15);
  const auto scales = random_values<T>(rows * columns / group, 2, 0.01, 0.02), x = random_values<T>(columns, 3);
  std::vector<std::uint32_t> packed(q.size() / 8 + 1);
  Doubles expected(rows);
  for (int k = 0; k < rows * columns; ++k) {
    packed[k / 8] |= q[k] << k % 8 * 4;
    expected[k / columns] += (q[k] - 8.0) * scales[k / group] * x[k % columns];
  }
  const Guarded<T> y(stream, rows);
  gemv_int4(stream, Guarded(stream, packed), Guarded(stream, scales), Guarded(stream, x), y, rows, columns, group);
  check_close(y, expected, 1);
}

TEST_CASE("int4 GEMV") {
  on_every_device([](const Stream& stream) {
    check_gemv<float>(stream, 3, 0, 8);
    check_gemv<float>(stream, 37, 24 * 51, 24);
    check_gemv<f16>(stream, 16, 4096, 128);
    CHECK_ERROR(InvalidArgument, "`group` is 12", check_gemv<float>(stream, 2, 24, 12));
  });
}

}  // namespace
}  // namespace tegula::test
