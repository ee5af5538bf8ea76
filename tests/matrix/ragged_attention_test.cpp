#include "attention_reference.hpp"

namespace tegula::test {
namespace {

TEST_CASE("ragged attention mixes whole prompts, chunks and single tokens") {
  const std::vector<SequenceLengths> mixed{{37, 37}, {1, 700}, {0, 9}, {50, 131}, {1, 1}, {5, 3}, {2, 0}};
  on_every_architecture([&](const Stream& stream) {
    check_serving<bf16>(stream, {mixed, 6, 2, 64, 16, {.causal = true}});
  });
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    check_serving<f16>(stream, {mixed, 2, 2, 40, 7});
    check_serving<bf16>(stream, {mixed, 5, 1, 21, 0, {.causal = true}});
  }
}

TEST_CASE("ragged attention splits a long sequence among short ones") {
  std::vector<SequenceLengths> skewed(140, {1, 3});
  skewed[131].keys = 4000, skewed[2].keys = 2500;
  for (const Device device : every_device(Simulators::Absent)) {
    check_serving<bf16>(Stream(device), {skewed, 3, 1, 64, 16});
  }
  on_every_device([](const Stream& stream) { check_serving<bf16>(stream, {{{1, 5}, {1, 1500}}, 3, 1, 64, 16}); });
}

TEST_CASE("ragged attention reads a scaled cache of 8-bit floats") {
  on_every_device([](const Stream& stream) {
    check_serving<bf16, f8e4m3>(stream, {{{1, 600}, {3, 70}}, 4, 2, 128, 32, {.causal = true}});
  });
}

TEST_CASE("ragged attention at a GPU's sizes") {
  for (const Device device : gpu_if_any()) {
    const Stream stream(device);
    for (const int size : {64, 128, 256}) {
      check_serving<bf16>(stream, {{{1, 1024}}, 32, 8, size, 16});
      check_serving<bf16>(stream, {{{150, 1400}, {1, 3000}, {90, 90}}, 8, 2, size, 16, {.causal = true}});
    }
    check_serving<f16, f8e5m2>(stream, {{{200, 900}}, 4, 1, 128, 0, {.causal = true}});
    check_serving<f16>(stream, {{{9, 2000}, {1, 77}}, 7, 1, 96, 1, {.causal = true, .portable = true}});
  }
}

}  // namespace
}  // namespace tegula::test
