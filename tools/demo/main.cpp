// What `tools/dev demo` shows: a kernel, its generated source, a verified result and its bandwidth.
#include <cstdio>
#include <random>
#include <string>
#include <tegula/tegula.hpp>
#include <tegula/timing.hpp>
#include <vector>

#include "vector_add.tg.hpp"

namespace {

std::vector<float> random_values(int count, std::minstd_rand& random) {
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return values;
}

int demonstrate() {
  constexpr int kCount = 20'000'003;
  const tg::Stream stream;
  const tg::Device device = stream.device();
  const VectorAdd<float> add({.BLOCK = 1024});

  const std::string source = add.source();
  const std::size_t kernel = source.find("template <class T, int BLOCK>");
  std::printf("1. A kernel, from tools/demo/vector_add.tg.hpp:\n\n%s\n",
              source.substr(kernel, source.find("TG_KERNEL(", kernel) - kernel).c_str());
  std::printf("2. The CUDA source that Tegula generates for BLOCK = 1024, chosen at run time:\n\n%s\n", source.c_str());

  std::minstd_rand random;
  const std::vector<float> xs = random_values(kCount, random);
  const std::vector<float> ys = random_values(kCount, random);
  const auto x = stream.upload(xs);
  const auto y = stream.upload(ys);
  const auto out = stream.alloc<float>(kCount);
  const auto launch = [&] { add(stream, tg::cdiv(kCount, add.constants.BLOCK), x, y, out, kCount); };
  launch();
  const std::vector<float> sums = stream.download(out);
  int wrong = 0;
  for (int i = 0; i < kCount; ++i) wrong += sums[i] == xs[i] + ys[i] ? 0 : 1;
  std::printf("3. On %s (%s): %d of %d sums equal the host's.\n\n", device.name().c_str(),
              device.properties().name.c_str(), kCount - wrong, kCount);
  if (wrong > 0) return 1;

  const double microseconds = tg::measure(stream, launch).median;
  std::printf("4. A launch takes %.1f us, which is %.1f GB/s. A plain copy here reaches %.1f GB/s.\n", microseconds,
              3e-3 * sizeof(float) * kCount / microseconds, tg::measure_bandwidth(stream));
  if (!device.is_cuda())
    std::puts("   The same kernel text ran on the CPU's cores. `tegula info` says what it finds of a GPU.");
  return 0;
}

}  // namespace

int main() {
  try {
    return demonstrate();
  } catch (const tg::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
