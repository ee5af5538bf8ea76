// What launches and specialisations cost in host memory.
#include <malloc.h>

#include "fixture.hpp"
#include "runtime/kernels/add.tg.hpp"

using namespace tegula::test;

// A sanitizer has a heap of its own, which `mallinfo2` does not see.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

TEST_CASE_FIXTURE(FakeGpu, "memory is flat over a million launches" * doctest::skip(kSanitized)) {
  const tg::Stream stream;
  const tg::Stream other;
  const auto x = stream.alloc<float>(64);
  const auto launch = [&](int count) {
    for (int i = 0; i < count; ++i) VectorAdd<float>()(i % 2 == 0 ? stream : other, 1, x, x, x, 16 * i);
  };
  driver.keep_history = false;
  launch(2);
  const std::size_t heap = mallinfo2().uordblks;
  launch(1'000'000);
  CHECK(mallinfo2().uordblks == heap);
}

// A thousand compiles take minutes, so this is run by name.
TEST_CASE_FIXTURE(FakeGpu, "slow: memory is bounded over a thousand specialisations" * doctest::skip()) {
  const auto heap_after = [](int first, int last) {
    for (int block = first; block <= last; ++block)
      VectorAdd<float>({.BLOCK = block}).dynamic().prepare(tg::Device::cuda());
    return mallinfo2().uordblks + mallinfo2().hblkhd;
  };
  const std::size_t early = heap_after(1, 10);
  const std::size_t growth = heap_after(11, 1000) - early;
  MESSAGE("the heap grew by ", growth >> 10, " KiB");
  CHECK(growth < 64 << 20);
}
