// The fake driver reports any memory that is freed, or used, out of order.
#include <optional>

#include "fixture.hpp"
#include "runtime/kernels/add.tg.hpp"
#include "runtime/transfers.hpp"
#include "support/random.hpp"

using namespace tegula::test;

namespace {

template <class Memory>
void use(const tg::Stream& stream, const Memory& x) {
  VectorAdd<float>()(stream, 1, x, x, x, 16);
}

}  // namespace

TEST_CASE_FIXTURE(FakeGpu, "copies and fills are right") {
  SUBCASE("with pools") {}
  SUBCASE("without pools") { driver.has_pools = false; }
  check_transfers(tg::Stream());
}

TEST_CASE_FIXTURE(FakeGpu, "the fake driver notices a free that comes too early") {
  const tg::Stream stream;
  CUdeviceptr raw = 0;
  cuMemAlloc(&raw, 64);
  use(stream, reinterpret_cast<float*>(raw));  // NOLINT(performance-no-int-to-ptr)
  cuMemFree(raw);
  CHECK(driver.misuse.size() == 1);
  driver.misuse.clear();
}

TEST_CASE_FIXTURE(FakeGpu, "scratch memory costs no wait and no event") {
  const tg::Stream stream;
  {
    const auto exposed = stream.scratch<float>(16);
    use(stream, exposed.data());
  }
  use(stream, stream.scratch<float>(16));
  CHECK(count("cuStreamSynchronize") + count("cuEventCreate") == 0);
  CHECK(tg::detail::kept_counters(stream, {}).region().address ==
        tg::detail::kept_counters(stream, {}).region().address);
  CHECK(count("cuMemsetD8Async") == 1);
}

TEST_CASE_FIXTURE(FakeGpu, "a caller's counters are cleared each time, and are not the library's") {
  const tg::Stream stream;
  const auto first = stream.counters(), second = stream.counters();
  CHECK(count("cuMemsetD8Async") == 2);
  CHECK(first.data() != second.data());
  CHECK(first.data() != tg::detail::kept_counters(stream, {}).region().address);
}

TEST_CASE_FIXTURE(FakeGpu, "scratch memory that is given to another stream is used there only once it exists") {
  const tg::Stream stream;
  const tg::Stream other;
  use(other, stream.scratch<float>(16));
  CHECK(driver.misuse.empty());
}

TEST_CASE_FIXTURE(FakeGpu, "buffers and streams may be made, shared and destroyed in any order") {
  struct Place {
    std::optional<tg::Stream> stream;
    CUstream theirs = nullptr;

    void close() {
      stream.reset();
      if (theirs != nullptr) cuStreamDestroy(std::exchange(theirs, nullptr));
    }
  };
  Random random(5);
  std::array<Place, 4> places;
  std::array<tg::Buffer<float>, 6> buffers;
  for (int step = 0; step < 3000; ++step) {
    Place& place = places.at(random.integer(0, 3));
    tg::Buffer<float>& buffer = buffers.at(random.integer(0, 5));
    if (!place.stream && random.integer(0, 1) == 0) cuStreamCreate(&place.theirs, 0);
    if (!place.stream) place.stream = place.theirs != nullptr ? tg::Stream::borrow(place.theirs) : tg::Stream();
    const auto action = random.integer(0, 19);
    if (action == 0) place.close();
    if (action == 1 || action == 2) buffer = {};
    if (action == 3) buffer = place.stream->alloc_pinned<float>(16);
    if (action >= 4 && action < 8) buffer = place.stream->alloc<float>(16);
    if (action == 8) use(tg::Stream::borrow(place.stream->native()), buffer);
    if (action == 9) place.stream->fill(buffer, 1);
    if (action >= 10) use(*place.stream, buffer);
  }
  for (Place& place : places) place.close();
}

TEST_CASE_FIXTURE(FakeGpu, "a buffer whose address was taken outlives launches on all our streams") {
  const tg::Stream first;
  const tg::Stream second;
  const auto x = first.upload(std::vector<float>(16));
  use(second, x.data());
}

TEST_CASE_FIXTURE(FakeGpu, "a caller's capture survives a first launch, scratch memory, and a buffer's end") {
  CUstream handle = nullptr;
  cuStreamCreate(&handle, 0);
  {
    const tg::Stream stream = tg::Stream::borrow(handle);
    const tg::Stream other;
    auto early = other.alloc<float>(16);
    cuStreamBeginCapture(handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
    use(stream, early);
    use(stream, stream.scratch<float>(16));
    use(other, other.alloc_pinned<float>(16));
    static_cast<void>(tg::detail::kept_counters(stream, {}));
    early = {};
    CHECK(driver.live.allocations == before.allocations + 1);
    CHECK_ERROR(InvalidArgument, "being captured", stream.sync());
    CUgraph graph = nullptr;
    cuStreamEndCapture(handle, &graph);
    cuGraphDestroy(graph);
    stream.sync();
  }
  cuStreamDestroy(handle);
}

TEST_CASE_FIXTURE(FakeGpu,
                  "a graph reuses its scratch memory and clears its counters once, with no node between launches") {
  const tg::Stream stream;
  const auto use_counters = [&] {
    const auto counters = tg::detail::kept_counters(stream, {});
    use(stream, counters.as<float>());
  };
  const tg::Graph graph = tg::Graph::capture(stream, [&] {
    const auto held = stream.scratch<float>(16);
    use(stream, held);
    use_counters();
    use(stream, stream.scratch<float>(16));
    driver.calls.clear();
    const auto again = stream.scratch<float>(12);
    CHECK(again.region().address != held.region().address);
    use(stream, again);
    use_counters();
    for (const char* call : {"cuMemAllocFromPoolAsync", "cuMemFreeAsync", "cuMemsetD8Async"}) CHECK(count(call) == 0);
  });
  graph.replay(stream);
}

TEST_CASE_FIXTURE(FakeGpu, "nothing touches a context that the caller has destroyed") {
  {
    const tg::Stream stream;
    const auto x = stream.scratch<float>(16);
    use(stream, x);
    fake::destroy_context(context);
    driver.calls.clear();
  }
  CHECK(count("cuCtxGetId") == std::ssize(driver.calls));
  driver.live = before;
}
