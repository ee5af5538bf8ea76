// What launches and specialisations cost in host memory.
#include <malloc.h>

#include "fixture.hpp"
#include "runtime/constant_kernel.hpp"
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

TEST_CASE_FIXTURE(FakeGpu, "the code of a kernel that has gone is unloaded, unless a graph may hold it") {
  const tg::Stream own;
  const tg::Stream lent;
  const auto out = own.alloc<int>(1);
  const tg::DynamicKernel kept = constant_kernel(1);
  kept.launch(own, 1, {out});
  constant_kernel(2).launch(own, 1, {out});
  constant_kernel(3).launch(tg::Stream::borrow(lent.native()), 1, {out});
  const auto graph = tg::Graph::capture(own, [&] { constant_kernel(4).launch(own, 1, {out}); });
  CHECK(driver.live.modules == before.modules + 4);
  own.device().trim();
  CHECK(driver.live.modules == before.modules + 3);
  driver.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  CHECK_ERROR(Fault, "constant<VALUE=3>, constant<VALUE=1>", own.sync());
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
