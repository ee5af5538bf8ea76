#include <cfenv>
#include <tegula/tegula.hpp>
#include <thread>

#include "kernels/add.tg.hpp"
#include "support/devices.hpp"
#include "transfers.hpp"

using namespace tegula::test;

namespace {

const VectorAdd<float> kAdd({.BLOCK = 128});

}  // namespace

TEST_CASE("stream: copies and fills") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    check_transfers(tg::Stream(device));
    device.trim();
    CHECK(device.properties().multiprocessors > 0);
    CHECK(tg::Device::parse(device.name()) == device);
  }
  CHECK_ERROR(InvalidArgument, "`gpu` is not a device", tg::Device::parse("gpu"));
  CHECK_ERROR(InvalidArgument, "not a device", tg::Device::parse("cuda:-1"));
}

TEST_CASE("stream: events order streams, and memory lives until its launches end") {
  constexpr int kCount = 1 << 20;
  for (const tg::Device device : every_device(Simulators::Absent)) {
    tg::Buffer<float> sums;
    {
      const tg::Stream first(device);
      const tg::Stream second(device);
      auto ones = first.alloc<float>(kCount);
      sums = first.alloc<float>(kCount);
      const tg::Event start = first.record();
      first.fill(ones, 1);
      first.fill(sums, 0);
      second.wait(first.record());
      for (int i = 0; i < 50; ++i) kAdd(second, kCount / 128, sums, ones, sums, kCount);
      const tg::Event end = second.record();
      ones = {};
      first.fill(first.alloc<float>(kCount), -1);  // It would get the memory of `ones`, were that free.
      CHECK(end.seconds_since(start) > 0);
      CHECK(end.done());
    }
    CHECK(tg::Stream(device).download(sums) == std::vector<float>(kCount, 50));
  }
}

TEST_CASE("stream: a graph replays its work, with scratch memory and a first launch in it") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const auto total = stream.upload(std::vector<float>(100, 10));
    const tg::Graph graph = tg::Graph::capture(stream, [&, three = stream.upload(std::vector<float>(100, 3))] {
      CHECK(stream.capturing());
      CHECK_ERROR(InvalidArgument, "being captured", stream.download(total));
      const auto step = stream.scratch<float>(100);
      stream.fill(step, 1);
      kAdd(stream, 1, step, three, step, 100);
      VectorAdd<float>({.BLOCK = 32}, {.warps = 1})(stream, 4, total, step, total, 100);
    });
    CHECK(stream.download(total) == std::vector<float>(100, 10));
    graph.replay(stream);
    stream.sync();
    const tg::Stream other(device);
    graph.replay(other);
    CHECK(other.download(total) == std::vector<float>(100, 18));

    CHECK_ERROR(InvalidArgument, "negative",
                tg::Graph::capture(stream, [&] { kAdd(stream, -1, total, total, total, 1); }));
    CHECK(!stream.capturing());
  }
}

TEST_CASE("stream: a launch that starts early sees all earlier work, in a graph too") {
  constexpr int kCount = 1 << 20, kBlock = 1024, kRounds = 8;
  const VectorAdd<float> add({}, {.early_start = true});
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const auto x = stream.alloc<float>(kCount), y = stream.alloc<float>(kBlock);
    // The small launch reads what the large one's last program wrote.
    const auto double_often = [&] {
      stream.fill(x, 1);
      for (int round = 0; round < kRounds; ++round) {
        add(stream, 1, x.subspan(kCount - kBlock), x.subspan(kCount - kBlock), y, kBlock);
        add(stream, kCount / kBlock, x, x, x, kCount);
      }
    };
    const auto check = [&] {
      CHECK(stream.download(y) == std::vector<float>(kBlock, 1 << kRounds));
      CHECK(stream.download(x) == std::vector<float>(kCount, 1 << kRounds));
      stream.fill(y, 0);
    };
    double_often();
    check();
    tg::Graph::capture(stream, double_often).replay(stream);
    check();
  }
}

TEST_CASE("stream: a borrowed stream is the same stream") {
  for (const tg::Device device : gpu_if_any()) {
    const tg::Stream stream(device);
    const auto x = stream.upload(std::vector<float>(100, 2));
    kAdd(tg::Stream::borrow(stream.native()), 1, x, x, x, 100);
    kAdd(tg::Stream::borrow(nullptr), 1, x, x, x, 100);
    CHECK(stream.download(x) == std::vector<float>(100, 8));
  }
}

TEST_CASE("stream: the host's rounding mode neither reaches a kernel nor changes") {
  const tg::Stream stream(tg::Device::cpu());
  const auto x = stream.upload(std::vector{1.0F, 0x1p-30F});
  std::fesetround(FE_UPWARD);
  kAdd(stream, 1, x, x.subspan(1), x, 1);
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  CHECK(stream.download(x)[0] == 1.0F);
}

TEST_CASE("stream: a moved buffer is empty, and a moved stream says so") {
  tg::Stream stream(tg::Device::cpu());
  auto buffer = stream.alloc<int>(3);
  const auto taken = std::move(buffer);
  const tg::Stream other = std::move(stream);
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK((buffer.empty() && taken.size() == 3));
  CHECK_ERROR(InvalidArgument, "moved", stream.sync());
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}

TEST_CASE("stream: kernels warm in the background, and one's failure spares the rest") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::DynamicKernel broken(tg::Source::string("void broken(int n) { m = n; }"), "broken");
    const VectorAdd<float> add({.BLOCK = 96});
    tg::Warming warming(device, {broken, add});
    CHECK_ERROR(Compile, "kernel.tg.hpp:1", warming.wait());
    CHECK(warming.done());
    warming.wait();
    const tg::Stream stream(device);
    const auto x = stream.upload(std::vector<float>{1, 2});
    const tg::CompileCounts before = tg::compile_counts();
    add(stream, 1, x, x.subspan(1), x, 1);
    CHECK(stream.download(x)[0] == 3);
    CHECK(tg::compile_counts().compiled + tg::compile_counts().cached == before.compiled + before.cached);
  }
}

TEST_CASE("stream: threads that share one have their work run in order") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const auto ones = stream.upload(std::vector<float>(4096, 1));
    const auto counts = stream.upload(std::vector<float>(4096, 0));
    const auto count = [&] { VectorAdd<float>()(stream, 4, counts, ones, counts, 4096); };
    {
      std::vector<std::jthread> threads;
      for (int i = 0; i < 8; ++i) {
        threads.emplace_back([&] {
          for (int launch = 0; launch < 500; ++launch) count();
          const std::vector<float> seen = stream.download(counts);
          CHECK(seen == std::vector<float>(4096, seen[0]));
        });
      }
    }
    CHECK(stream.download(counts) == std::vector<float>(4096, 4000));
  }
}
