// transform and transform_reduce, against loops over coordinates.
#include <complex>
#include <numeric>

#include "simulation/written.hpp"

namespace tegula::test {
namespace {

using Extents = std::vector<std::int64_t>;

std::int64_t count_of(const Extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

/// Random values in a random arrangement: its axes are in any order, with gaps.
struct Scattered {
  Scattered(const Stream& stream, Extents of, Random& random) : shape(std::move(of)), strides(shape.size()) {
    std::vector<std::size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (random.integer(0, 2) == 0) std::swap(order[0], order[random.integer(0, std::ssize(order) - 1)]);
    std::int64_t size = random.integer(0, 4) == 0 ? 2 : 1;
    for (const std::size_t axis : order) {
      strides[axis] = size;
      size = size * shape[axis] + (random.integer(0, 3) == 0 ? 3 : 0);
    }
    values = random_values<double>(size, random.bits());
    device = stream.upload(values);
  }

  [[nodiscard]] Tensor<double> tensor() const { return {device, shape, strides}; }
  /// Of the element that is broadcast to this position of `whole`.
  [[nodiscard]] std::int64_t offset(std::int64_t position, const Extents& whole) const {
    std::int64_t sum = 0;
    for (std::size_t back = 1; back <= shape.size(); position /= whole[whole.size() - back++])
      sum += position % whole[whole.size() - back] % shape[shape.size() - back] * strides[shape.size() - back];
    return sum;
  }

  Extents shape, strides;
  Doubles values;
  Buffer<double> device;
};

Extents random_shape(Random& random) {
  Extents shape(random.integer(1, 4));
  for (std::int64_t& extent : shape) extent = random.integer(1, 6);
  shape[random.integer(0, std::ssize(shape) - 1)] = random.integer(0, 1) == 0 ? 131 : 4500 / count_of(shape) * 5;
  return shape;
}

Extents broadcast_source(Extents shape, Random& random) {
  shape.erase(shape.begin(), shape.begin() + random.integer(0, std::ssize(shape) - 1));
  for (std::int64_t& extent : shape) extent = random.integer(0, 2) == 0 ? 1 : extent;
  return shape;
}

void check_values(const Doubles& found, const Doubles& expected) {
  const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-10; };
  CHECK(std::ranges::equal(found, expected, near));
}

TEST_CASE("transform broadcasts tensors of any strides") {
  on_every_device([](const Stream& stream) {
    Random random(1);
    for (int round = 0; round < 6; ++round) {
      CAPTURE(round);
      const Extents shape = random_shape(random);
      const Scattered x(stream, shape, random), y(stream, broadcast_source(shape, random), random);
      Scattered out(stream, shape, random);
      transform(stream, TG_LAMBDA((auto x, auto y, double a, auto j) { return a * x - y + j; }), out.tensor(),
                x.tensor(), y.tensor(), 2.5, Coordinate{-1});
      for (std::int64_t i = 0; i < count_of(shape); ++i) {
        out.values[out.offset(i, shape)] =
            2.5 * x.values[x.offset(i, shape)] - y.values[y.offset(i, shape)] + static_cast<double>(i % shape.back());
      }
      check_values(stream.download(out.device), out.values);
    }
  });
}

TEST_CASE("transform broadcasts onto dense rows of odd lengths") {
  on_every_device([](const Stream& stream) {
    for (const Extents& shape : {Extents{3, 5, 1001}, Extents{7, 301, 3}}) {
      const auto x = random_values<f16>(count_of(shape), 1), row = random_values<f16>(shape[2], 2);
      const auto planes = random_values<float>(shape[0], 3);
      Doubles expected;
      for (std::int64_t i = 0; i < count_of(shape); ++i) {
        const std::int64_t y = i / shape[2] % shape[1], z = i / shape[2] / shape[1];
        expected.push_back(double(x[i]) * planes[z] + double(row[i % shape[2]]) + static_cast<double>(y));
      }
      const Guarded<f16> in(stream, x), bias(stream, row);
      const Guarded<float> scales(stream, planes), out(stream, x.size());
      transform(stream, TG_LAMBDA((auto x, auto scale, auto bias, int y) { return x * scale + bias + y; }), out,
                Tensor<f16>(in, shape), Tensor<float>(scales, {shape[0], 1, 1}), bias, Coordinate{1});
      check_close(out, expected, 1);
    }
  });
}

TEST_CASE("transform_reduce folds everything, or any axis") {
  on_every_device([](const Stream& stream) {
    Random random(2);
    for (int round = 0; round < 7; ++round) {
      CAPTURE(round);
      const Extents shape = random_shape(random);
      const Scattered x(stream, shape, random), y(stream, broadcast_source(shape, random), random);
      const int axis = round < 2 ? -1 : static_cast<int>(random.integer(0, std::ssize(shape) - 1));
      Extents kept = axis < 0 ? Extents(shape.size(), 1) : shape;
      if (axis >= 0) kept[axis] = 1;
      Scattered out(stream, kept, random);
      const Lambda f = "(auto x, auto y) { return x * y + 1; }";
      if (axis < 0) {
        transform_reduce(stream, f, plus, out.tensor(), x.tensor(), y.tensor());
      } else {
        transform_reduce(stream, f, plus, Along{axis}, out.tensor(), x.tensor(), y.tensor());
      }
      for (std::int64_t i = 0; i < count_of(kept); ++i) out.values[out.offset(i, kept)] = 0;
      for (std::int64_t i = 0; i < count_of(shape); ++i)
        out.values[out.offset(i, shape)] += x.values[x.offset(i, shape)] * y.values[y.offset(i, shape)] + 1;
      const Doubles found = stream.download(out.device);
      CHECK(std::ranges::equal(found, out.values, [](double a, double b) { return std::abs(a - b) <= 1e-8; }));
    }
  });
}

TEST_CASE("a reduction that many programs share repeats its bits, and may have several totals") {
  constexpr std::size_t kRows = 9001, kColumns = 5;
  const std::vector<float> values = random_values<float>(kRows * kColumns, 3, -3, -1);
  Doubles sums(kColumns), squares(kColumns), peaks(kColumns, -HUGE_VAL);
  for (std::size_t i = 0; i < values.size(); ++i) {
    sums[i % kColumns] += values[i], squares[i % kColumns] += values[i] * values[i];
    peaks[i % kColumns] = std::max<double>(peaks[i % kColumns], values[i]);
  }
  on_every_device([&](const Stream& stream) {
    const Guarded<float> x(stream, values), first(stream, kColumns), second(stream, kColumns);
    const Tensor<float> matrix(x, {kRows, kColumns});
    std::vector<float> before;
    for (int repeat = 0; repeat < 3; ++repeat) {
      transform_reduce(stream, TG_LAMBDA((float x) { return tuple(x, x * x); }), plus, Along{0},
                       std::tie(first, second), matrix);
      CHECK((repeat == 0 || first.read() == before));
      before = first.read();
    }
    check_close(first, sums);
    check_close(second, squares);
    transform_reduce(stream, TG_LAMBDA((float x) { return x; }), maximum, Along{-2}, first, matrix);
    check_close(first, peaks);
  });
}

TEST_CASE("reductions of other kinds and types") {
  const std::vector<std::uint8_t> bytes = random_values<std::uint8_t>(70001, 4, 1, 255);
  const Lambda itself = TG_LAMBDA((auto x) { return x; });
  on_every_device([&](const Stream& stream) {
    const Guarded<std::uint8_t> x(stream, bytes, 1);
    const Guarded<std::int64_t> total(stream, 1);
    transform_reduce(stream, TG_LAMBDA((int x) { return 255 / x << 22; }), plus, total, x);
    CHECK(total.read()[0] == std::accumulate(bytes.begin(), bytes.end(), std::int64_t{0},
                                             [](std::int64_t sum, int each) { return sum + (255 / each << 22); }));
    transform_reduce(stream, itself, minimum, total, x);
    CHECK(total.read()[0] == 1);
    transform_reduce(stream, itself, {TG_LAMBDA((auto a, auto b) { return a ^ b; }), 0}, total, x);
    CHECK(total.read()[0] == std::accumulate(bytes.begin(), bytes.end(), 0, std::bit_xor()));
    transform_reduce(stream, itself, multiplies, total, x.subspan(0, 0));
    CHECK(total.read()[0] == 1);
    const auto turned = stream.alloc<std::complex<double>>(1);
    transform_reduce(stream, TG_LAMBDA((auto x, auto z) { return x * z; }), plus, turned, x,
                     std::complex<double>(1, -2));
    CHECK(stream.download(turned)[0] == std::accumulate(bytes.begin(), bytes.end(), 0.0) * std::complex<double>(1, -2));
  });
}

TEST_CASE("transform mixes types, gives several outputs, and works in place") {
  const std::vector<bf16> halves = random_values<bf16>(5003, 5);
  const std::vector<int> counts = random_values<int>(5003, 6, 1, 50);
  Doubles products, quotients;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    products.push_back(std::max(0.0, double(halves[i])) * counts[i]);
    quotients.push_back(std::trunc(1000.0 / counts[i]));
  }
  on_every_device([&](const Stream& stream) {
    const Guarded<bf16> x(stream, halves, 1);
    const Guarded<int> n(stream, counts);
    const Guarded<f16> out(stream, counts.size());
    transform(stream, TG_LAMBDA((auto x, auto n) { return tuple(x > 0 ? x * n : 0, 1000 / n); }), std::tie(out, n), x,
              n);
    check_close(out, products);
    check_close(n, quotients);
  });
}

TEST_CASE("transform refuses what it cannot do, and says why") {
  const Stream stream(Device::cpu());
  const auto x = stream.upload(std::vector<float>(24)), out = stream.alloc<float>(24);
  const Lambda one = "(auto x) { return x; }", two = "[](auto x, auto y) { return x + y; }";
  CHECK_ERROR(InvalidArgument, "input 1 has the shape {4, 6}, and input 2 has the shape {4}",
              transform(stream, two, out, Tensor(x, {4, 6}), x.subspan(0, 4)));
  CHECK_ERROR(InvalidArgument, "the output has the shape {23}, and the inputs have {24}",
              transform(stream, one, out.subspan(1), x));
  CHECK_ERROR(InvalidArgument, "the output and input 1 overlap",
              transform(stream, one, x.subspan(1), x.subspan(0, 23)));
  CHECK_ERROR(InvalidArgument, "overlap", transform(stream, one, Tensor(x, {4, 4}), Tensor(x, {4, 4}).transposed()));
  CHECK_ERROR(InvalidArgument, "overlap each other",
              transform(stream, one, Tensor(out, {4, 6}, {0, 1}), Tensor(x, {4, 6})));
  CHECK_ERROR(InvalidArgument, "axis 2, which the shape {4, 6} lacks",
              transform_reduce(stream, one, plus, Along{2}, out, Tensor(x, {4, 6})));
  CHECK_ERROR(InvalidArgument, "the output has the shape {24}, and the result has {4}",
              transform_reduce(stream, one, plus, Along{1}, out, Tensor(x, {4, 6})));
  CHECK_ERROR(Compile, "one parameter for each input, and there are 1", transform(stream, two, out, x));
  const Lambda misspelt = TG_LAMBDA((auto x) { return sine(x); });
  CHECK_ERROR(Compile, text("transform_test.cpp:", __LINE__ - 1), transform(stream, misspelt, out, x));
  CHECK_ERROR(Compile, "formula:3",
              transform(stream, Lambda("(auto x) {\n  auto y = x;\n  return y +; }", "formula"), out, x));
}

}  // namespace
}  // namespace tegula::test
