#include <numeric>
#include <thread>

#include "kernels/arrays.hpp"

namespace tegula::test {
namespace {

template <class T>
void check_add(const Stream& stream, int n, const Tiling& tiling = {}, int skew = 0) {
  CAPTURE(n);
  const auto a = random_values<T>(n, 1), b = random_values<T>(n, 2);
  Doubles expected;
  for (int i = 0; i < n; ++i) expected.push_back(T(a[i] + b[i]));
  const Guarded<T> out(stream, n, skew);
  add(stream, Guarded(stream, a), Guarded(stream, b), out, n, tiling);
  CHECK(doubles(out.read()) == expected);
}

TEST_CASE("add is exact at every size, and leaves the memory past its end") {
  on_every_device([](const Stream& stream) {
    for (const int n : {0, 1, 1000, 100003}) check_add<float>(stream, n);
    check_add<float>(stream, 1000, {}, 1);
    check_add<bf16>(stream, 5003);
    check_add<std::int8_t>(stream, 5003);
    check_add<f8e4m3>(stream, 5003);
  });
}

TEST_CASE("add is exact for a million and for 2^24 elements, with blocks of 32 to 4096") {
  std::vector<Device> devices = gpu_if_any();
  devices.push_back(Device::cpu());
  for (const Device device : devices) {
    const Stream stream(device);
    for (const int block : {32, 128, 1024, 4096}) check_add<float>(stream, 1000003, {.block = block});
    const auto ones = stream.alloc<float>(1 << 24), twos = stream.alloc<float>(1 << 24);
    stream.fill(ones, 1);
    add(stream, ones, ones, twos, 1 << 24);
    const auto result = stream.download(twos);
    CHECK(std::count(result.begin(), result.end(), 2.0F) == 1 << 24);
  }
}

TEST_CASE("grid-stride add is right with one program and with a few") {
  on_every_device([](const Stream& stream) {
    for (const int programs : {1, 3}) check_add<float>(stream, 1000, {.block = 128, .programs = programs});
  });
}

TEST_CASE("add in chunks of four lanes gives {0..7} + 10") {
  on_every_device([](const Stream& stream) {
    const auto x = stream.upload(std::vector{0, 1, 2, 3, 4, 5, 6, 7});
    add_scalar(stream, x, 10, x, 8, {.block = 4, .warps = 1, .programs = 1});
    CHECK(stream.download(x) == std::vector{10, 11, 12, 13, 14, 15, 16, 17});
  });
}

TEST_CASE("swiglu") {
  on_every_device([](const Stream& stream) {
    auto gate = random_values<bf16>(5003, 1, -8, 8);
    const auto up = random_values<bf16>(gate.size(), 2);
    gate[0] = -1000, gate[1] = 1000;
    Doubles expected;
    for (std::size_t i = 0; i < gate.size(); ++i) expected.push_back(gate[i] / (1 + std::exp(-1.0 * gate[i])) * up[i]);
    const Guarded<bf16> out(stream, gate.size());
    swiglu(stream, Guarded(stream, gate), Guarded(stream, up), out, std::ssize(gate));
    check_close(out, expected);
  });
}

template <class T>
void check_sum(const Stream& stream, int n, const Tiling& tiling = {}) {
  CAPTURE(n);
  const auto values = random_values<T>(n, 3, 0, 100);
  const Guarded in(stream, values);
  const Guarded<decltype(+T())> total(stream, 1), again(stream, 1);
  sum(stream, in, total, n, tiling);
  sum(stream, in, again, n, tiling);
  check_close(total, {std::accumulate(values.begin(), values.end(), 0.0)});
  CHECK(total.read() == again.read());
}

TEST_CASE("sum widens narrow types and repeats its bits") {
  on_every_device([](const Stream& stream) {
    for (const int n : {0, 3, 100003}) check_sum<float>(stream, n);
    check_sum<f16>(stream, 20011);
    // Several tiles a program, and more programs asked for than one tile of partial sums holds.
    check_sum<std::uint8_t>(stream, 20011, {.block = 32, .warps = 1, .programs = 100});
  });
}

template <class T>
void check_prefix_sum(const Stream& stream, int n, bool inclusive, const Tiling& tiling = {}) {
  CAPTURE(n);
  CAPTURE(inclusive);
  // Integers carry across the halves of a 64-bit sum. Floats are whole, so that no order of adding rounds.
  const auto whole = random_values<std::int64_t>(n, 4, -100, std::is_same_v<T, std::int64_t> ? 0x1p40 : 100);
  const std::vector<T> values(whole.begin(), whole.end());
  std::vector<T> expected(n);
  const Guarded data(stream, values);
  if (inclusive) {
    std::inclusive_scan(values.begin(), values.end(), expected.begin());
    inclusive_sum(stream, data, data, n, tiling);
  } else {
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), T{0});
    exclusive_sum(stream, data, data, n, tiling);
  }
  CHECK(data.read() == expected);
}

TEST_CASE("prefix sums, in place") {
  on_every_device([](const Stream& stream) {
    for (const int n : {0, 3, 4097, 100003}) check_prefix_sum<int>(stream, n, true);
    check_prefix_sum<float>(stream, 30011, false);
    check_prefix_sum<std::int64_t>(stream, 30011, false);
    check_prefix_sum<double>(stream, 30011, true, {.block = 64, .warps = 1});
  });
}

TEST_CASE("a prefix sum looks back over thousands of running tiles") {
  for (const Device device : gpu_if_any()) {
    check_prefix_sum<int>(Stream(device), 10000019, true);
    check_prefix_sum<std::int64_t>(Stream(device), 1000003, false, {.block = 128, .warps = 1});
  }
}

TEST_CASE("sums from several threads, on one stream and on their own") {
  on_every_device([](const Stream& shared) {
    constexpr int kCount = 20011, kThreads = 4;
    const auto ones = shared.upload(std::vector(kCount, 1.0F));
    std::vector<float> found(kThreads);
    std::vector<std::thread> threads;
    for (int t = 0; t < kThreads; ++t) {
      threads.emplace_back([&, t] {
        const Stream own(shared.device());
        const Stream& stream = t % 2 == 0 ? shared : own;
        const auto totals = stream.alloc<float>(8);
        for (int k = 0; k < 8; ++k) sum(stream, ones, totals.subspan(k, 1), kCount);
        for (const float total : stream.download(totals)) found[t] += total;
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(found == std::vector(kThreads, 8.0F * kCount));
  });
}

TEST_CASE("a sum is right after other work has left the stream's counters dirty") {
  on_every_device([](const Stream& stream) {
    constexpr int kCount = 20011;
    const auto ones = stream.upload(std::vector(kCount, 1.0F));
    const Guarded<float> total(stream, 1);
    stream.fill(stream.counters(), 7);
    sum(stream, ones, total, kCount);
    CHECK(total.read()[0] == kCount);
    CHECK(stream.download(stream.counters()) == std::vector<unsigned>(64));
  });
}

TEST_CASE("sums in a graph are right at each replay") {
  on_every_device([](const Stream& stream) {
    constexpr int kCount = 20011;
    const auto in = stream.alloc<int>(kCount), sums = stream.alloc<int>(kCount);
    const auto total = stream.alloc<std::int64_t>(1);
    const auto graph = Graph::capture(stream, [&] {
      inclusive_sum(stream, in, sums, kCount);
      sum(stream, sums, total, kCount);
    });
    for (const int value : {1, 2}) {
      stream.fill(in, value);
      graph.replay(stream);
      CHECK(stream.download(total)[0] == value * kCount * (kCount + 1) / 2);
    }
  });
}

template <class T>
void check_transpose(const Stream& stream, int rows, int columns) {
  CAPTURE(rows);
  CAPTURE(columns);
  const auto values = random_values<T>(rows * columns, 5);
  Doubles expected(values.size());
  for (int k = 0; k < rows * columns; ++k) expected[k % columns * rows + k / columns] = values[k];
  const Guarded<T> out(stream, values.size());
  transpose(stream, Guarded(stream, values), out, rows, columns);
  CHECK(doubles(out.read()) == expected);
}

TEST_CASE("transpose of square, odd and thin arrays") {
  on_every_device([](const Stream& stream) {
    check_transpose<float>(stream, 0, 7);
    check_transpose<float>(stream, 144, 272);
    check_transpose<float>(stream, 67, 1185);
    check_transpose<bf16>(stream, 136, 200);
    check_transpose<std::uint8_t>(stream, 5000, 3);
  });
}

TEST_CASE("threshold counts 64, 32, 32 and 0") {
  on_every_device([](const Stream& stream) {
    std::vector<std::uint8_t> image(4 * 64), expected(image.size());
    for (int j = 0; j < 64; ++j) {
      image[j] = 10;
      image[64 + j] = j < 32 ? 10 : 0;
      image[128 + j] = j % 2 == 0 ? 10 : 0;
    }
    for (std::size_t k = 0; k < image.size(); ++k) expected[k] = image[k] / 10;
    // Whole rows in a tile, then rows split over programs that count by atomics.
    for (const Tiling tiling : {Tiling{}, Tiling{.block = 16, .warps = 1}}) {
      const Guarded<std::uint8_t> mask(stream, image.size());
      const Guarded<int> counts(stream, 4);
      threshold(stream, Guarded(stream, image), 5, mask, counts, 4, 64, tiling);
      CHECK(mask.read() == expected);
      CHECK(counts.read() == std::vector{64, 32, 32, 0});
    }
  });
}

TEST_CASE("threshold counts no lane past a row's end, though 0 reaches the level") {
  on_every_device([](const Stream& stream) {
    for (const int columns : {0, 1185, 20011}) {
      const auto image = random_values<float>(3 * columns, 6);
      Doubles expected_mask, expected_counts(3);
      for (int k = 0; k < 3 * columns; ++k) {
        expected_mask.push_back(image[k] >= -0.5F ? 1 : 0);
        expected_counts[k / columns] += expected_mask.back();
      }
      const Guarded<std::uint8_t> mask(stream, image.size());
      const Guarded<int> counts(stream, 3);
      threshold(stream, Guarded(stream, image), -0.5F, mask, counts, 3, columns);
      check_close(mask, expected_mask);
      check_close(counts, expected_counts);
    }
  });
}

TEST_CASE("a five-point stencil in double copies the boundary") {
  on_every_device([](const Stream& stream) {
    for (const auto& [rows, columns] : {std::pair(0, 5), {1, 1}, {2, 700}, {37, 1185}}) {
      const Doubles x = random_values<double>(rows * columns, 7);
      Doubles expected = x;
      for (int k = columns; k < (rows - 1) * columns; ++k) {
        if (k % columns == 0 || k % columns == columns - 1) continue;
        expected[k] = 0.6 * x[k] + 0.1 * (x[k - 1] + x[k + 1] + x[k - columns] + x[k + columns]);
      }
      const Guarded<double> out(stream, x.size());
      five_point_stencil(stream, Guarded(stream, x), out, rows, columns, 0.6, 0.1);
      check_close(out, expected, 1e-3);
    }
  });
}

TEST_CASE("a library function refuses sizes that its buffers cannot hold") {
  const Stream stream(Device::cpu());
  const auto ten = stream.upload(std::vector(10, 1.0F)), nine = stream.upload(std::vector(9, 1.0F));
  CHECK_ERROR(InvalidArgument, "add: `b` holds 9 elements, and the sizes given need 10",
              add(stream, ten, nine, ten, 10));
  CHECK_ERROR(InvalidArgument, "`a` is null", add(stream, nullptr, ten, ten, 10));
  CHECK_ERROR(InvalidArgument, "a size is -1", add(stream, ten, ten, ten, -1));
  CHECK_ERROR(InvalidArgument, "a size is -2", softmax(stream, ten, ten, -2, -5));
  CHECK_ERROR(InvalidArgument, "more than 2^56", softmax(stream, ten.data(), ten.data(), 1LL << 40, 1LL << 40));
  CHECK_ERROR(InvalidArgument, "`in` and `out` overlap", transpose(stream, ten, ten.subspan(4), 2, 3));
  CHECK_ERROR(InvalidArgument, "`block` is 100", add(stream, ten, ten, ten, 10, {.block = 100}));
  CHECK_ERROR(InvalidArgument, "`block` is 0", add(stream, ten, ten, ten, 10, {.warps = 8}));
  CHECK(stream.download(ten) == std::vector(10, 1.0F));
  add(stream, ten.data(), ten.subspan(0), Pointer<float>(ten), 10);
  CHECK(stream.download(ten) == std::vector(10, 2.0F));
}

}  // namespace
}  // namespace tegula::test
