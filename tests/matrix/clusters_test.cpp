// Clusters, whose work one program does on the devices that lack them.
#include "clusters.tg.hpp"

#include <numeric>

#include "reference.hpp"

namespace tegula::test {
namespace {

// The simulator of sm_80 would run what the CPU does.
template <class Body>
void with_each_cluster(std::initializer_list<int> sizes, const Body& body) {
  on_every_device([&](const Stream& stream) {
    const bool is_real = stream.device().is_cuda();
    for (const int cluster : sizes) {
      CAPTURE(cluster);
      if (is_real || cluster == *sizes.begin()) body(stream, cluster);
    }
  });
}

struct Factors {
  Factors(const Stream& stream, int rows, int columns, int depth) : m(rows), n(columns), k(depth) {
    const std::vector<bf16> left = random_values<bf16>(std::size_t{1} * m * k, 6),
                            right = random_values<bf16>(std::size_t{1} * k * n, 7);
    a = stream.upload(left), b = stream.upload(right);
    wanted = product(
        m, n, k, [&](auto i, auto at) { return static_cast<double>(left[i * k + at]); },
        [&](auto at, auto j) { return static_cast<double>(right[at * n + j]); });
  }

  int m, n, k;
  Buffer<bf16> a, b;
  Doubles wanted;
};

void check_sharing_product(const Stream& stream, int cluster) {
  const Factors x(stream, 150, 200, 232);  // Three rows of tiles leave the last cluster short.
  const auto check = [&](const auto& kernel) {
    for (const int clusters : {1, 3, 40}) {
      const Guarded<float> c(stream, x.wanted.size());
      kernel(stream, clusters, Tensor(x.a, {x.m, x.k}), Tensor(x.b, {x.k, x.n}), Tensor(c, {x.m, x.n}));
      check_close(c, x.wanted, 10);
    }
  };
  check(SharingProduct<>({64, 96, 3}, {.cluster = cluster}));
  check(SharingProduct<>({64, 160, 0}, {.cluster = cluster}));
}

TEST_CASE("clusters: a multicast tile reaches each program, in a pipeline and in a plain loop") {
  with_each_cluster({2, 4, 8}, check_sharing_product);
}

TEST_CASE("clusters: on Blackwell one program takes the same tiles by TMA") {
  if (has_nvrtc() && toolchain().nvrtc_version >= 12080) check_sharing_product(Stream(simulator(120)), 2);
}

TEST_CASE("on Blackwell a large accumulator takes the producer's registers, and does not spill") {
  if (!has_nvrtc() || toolchain().nvrtc_version < 12090) return;
  const Code code = SharingProduct<>({128, 256, 0}, {.warps = 8}).dynamic().compile("sm_120");
  CHECK(code.architecture == "sm_120f");
  CHECK(code.plan.consumer_registers > code.registers);
  CHECK(8 * code.plan.consumer_registers + 4 * code.plan.producer_registers <= 12 * code.registers);
  CHECK(code.stack_bytes == 0);
}

TEST_CASE("clusters: programs sum their parts of a product") {
  with_each_cluster({4, 2, 8}, [](const Stream& stream, int cluster) {
    const Factors x(stream, 70, 136, 200);
    const Guarded<float> c(stream, x.wanted.size());
    const Guarded<int> steps(stream, 4);
    SplitProduct<>({}, {.cluster = cluster})(stream, {2, 2}, Tensor(x.a, {x.m, x.k}), Tensor(x.b, {x.k, x.n}), c,
                                             steps);
    check_close(c, x.wanted, 10);
    CHECK(steps.read() == std::vector<int>(4, 7));
  });
}

TEST_CASE("clusters: a row's softmax is spread over its programs") {
  with_each_cluster({8, 2}, [](const Stream& stream, int cluster) {
    const int rows = stream.device().is_cuda() ? 70000 : 3, columns = stream.device().is_cuda() ? 301 : 1801;
    const std::vector<float> in = random_values<float>(std::size_t{1} * rows * columns, 8, -9, 9);
    Doubles wanted(in.size());
    std::ranges::transform(in, wanted.begin(), [](double x) { return std::exp(x); });
    for (auto row = wanted.begin(); row != wanted.end(); row += columns) {
      std::transform(row, row + columns, row,
                     [total = std::accumulate(row, row + columns, 0.0)](double x) { return x / total; });
    }
    const Guarded<float> out(stream, in.size());
    SpreadSoftmax<>({}, {.cluster = cluster})(stream, {1, rows}, stream.upload(in), out, columns);
    check_close(out, wanted);
  });
}

TEST_CASE("clusters: only sm_90 has them, and it multicasts with one wgmma of the tile's own width") {
  CHECK_ERROR(InvalidArgument, "cluster = 3 is not a power of two from 1 to 8", SpreadSoftmax<>({}, {.cluster = 3}));
  if (!has_nvrtc()) return;
  const DynamicKernel kernel = SharingProduct<>({64, 160, 0}, {.cluster = 2});
  const Code hopper = kernel.compile("sm_90");
  for (const char* wanted : {".multicast::cluster", ".reqnctapercluster 2", "m64n160k16"})
    CHECK_MESSAGE(has(hopper.ptx, wanted), wanted);
  CHECK(hopper.plan.rings.at(1).bytes == 32 * 160 * 2);
  const Code blackwell = kernel.compile("sm_120");
  CHECK(has(blackwell.ptx, "cp.async.bulk.tensor"));
  CHECK(!has(blackwell.ptx, "cluster"));
}

}  // namespace
}  // namespace tegula::test
