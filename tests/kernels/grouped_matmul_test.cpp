#include "kernels/arrays.hpp"

namespace tegula::test {
namespace {

template <class T, class Out = T>
void check_grouped(const Stream& stream, const std::vector<std::int32_t>& sizes, int m, int n, int k, bool transposed) {
  INFO(sizes.size() << " groups of " << m << "x" << n << "x" << k);
  const int groups = static_cast<int>(sizes.size()), a_stride = k + 8, c_stride = n + 8;
  const auto a = random_values<T>(m * a_stride, 1), b = random_values<T>(groups * k * n, 2);
  const auto before = random_values<Out>(m * c_stride, 3);
  Doubles expected = doubles(before);
  const Doubles left = doubles(a), right = doubles(b);
  for (int group = 0, row = 0; group < groups; ++group) {
    for (int taken = 0; taken < sizes[group] && row < m; ++taken, ++row) {
      for (int j = 0; j < n; ++j) {
        double& total = expected[row * c_stride + j] = 0;
        for (int i = 0; i < k; ++i) {
          total += left[row * a_stride + i] * right[group * k * n + (transposed ? j * k + i : i * n + j)];
        }
      }
    }
  }
  const Guarded rows(stream, a), matrices(stream, b);
  const Guarded c(stream, before);
  grouped_matmul(stream, Tensor<T>(rows, {m, k}, {a_stride, 1}),
                 transposed ? Tensor<T>(matrices, {groups, n, k}).transposed() : Tensor<T>(matrices, {groups, k, n}),
                 Guarded(stream, sizes), Tensor<Out>(c, {m, n}, {c_stride, 1}));
  check_close(c, expected, 1 + std::sqrt(k) / 3);
}

TEST_CASE("grouped_matmul keeps to its groups, whatever their sizes say") {
  on_every_device([](const Stream& stream) {
    check_grouped<bf16>(stream, {3, 0, 21, 1, 9}, 37, 80, 144, true);
    check_grouped<bf16>(stream, {-5, 7, highest<std::int32_t>, 4}, 30, 80, 144, true);
    check_grouped<bf16>(stream, {2, 1}, 3, 80, 144, true);
  });
}

TEST_CASE("grouped_matmul of other layouts and types") {
  std::vector<Device> devices = gpu_if_any();
  devices.push_back(Device::cpu());
  for (const Device device : devices) {
    const Stream stream(device);
    check_grouped<f16, float>(stream, {70, 1, 50}, 121, 67, 35, false);
    check_grouped<f16, float>(stream, {70, 1, 50}, 121, 67, 0, false);
    if (!device.is_cuda()) continue;
    check_grouped<bf16>(stream, {300, 129, 0, 571}, 1000, 528, 144, true);
    check_grouped<bf16>(stream, random_values<std::int32_t>(200, 4, 0, 12), 1300, 272, 64, false);
    check_grouped<float>(stream, {40, 3}, 43, 100, 70, true);
  }
}

TEST_CASE("grouped_matmul names wrong shapes") {
  const Stream stream(Device::cpu());
  const auto x = stream.alloc<float>(64), y = stream.alloc<float>(64);
  const auto sizes = stream.alloc<std::int32_t>(2);
  const auto call = [&](const Dimensions& b, const Buffer<float>& c) {
    grouped_matmul(stream, Tensor(x, {3, 4}), Tensor(x, b), sizes, Tensor(c, {3, 5}));
  };
  CHECK_ERROR(InvalidArgument, "They must be MxK, GxKxN and MxN", call({2, 5, 4}, y));
  CHECK_ERROR(InvalidArgument, "`sizes` holds 2 elements", call({3, 4, 5}, y));
  CHECK_ERROR(InvalidArgument, "`a` and `c` overlap", call({2, 4, 5}, x));
}

}  // namespace
}  // namespace tegula::test
