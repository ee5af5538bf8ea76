// Upload, kernel and download in chunks: on several streams, the two copy engines and the kernels run at once.
#include <fmt/core.h>

#include <span>

#include "bench/host_timing.hpp"
#include "bench/plain_problems.hpp"

namespace tegula::bench {
namespace {

constexpr std::int64_t kChunks = 16;
constexpr int kStreams = 4;

void overlap_case(Bench& bench, std::int64_t n) {
  const Array<float>& x = bench.normal<float>(n);
  const Buffer<float> in = bench.stream.alloc_pinned<float>(n);
  const Buffer<float> out = bench.stream.alloc_pinned<float>(n);
  const Buffer<float> work = bench.stream.alloc<float>(n);
  bench.stream.upload(in, x.host);
  std::vector<Stream> streams;
  streams.reserve(kStreams);
  for (int i = 0; i < kStreams; ++i) streams.emplace_back(bench.stream.device());
  const ::VectorAdd<float> add;

  const auto run = [&](int stream_count) {
    const std::int64_t size = n / kChunks;
    for (std::int64_t chunk = 0; chunk < kChunks; ++chunk) {
      const Stream& stream = streams[chunk % stream_count];
      const Span<float> part = work.subspan(chunk * size, size);
      stream.copy(part, in.subspan(chunk * size, size));
      add(stream, cdiv(size, add.constants.BLOCK), part, part, part, size);
      stream.copy(out.subspan(chunk * size, size), part);
    }
    for (const Stream& stream : streams) stream.sync();
  };
  const auto time = [&](int stream_count) {
    std::fill_n(out.data(), n, 0.0F);
    run(stream_count);
    check_elements(std::span<const float>(out.data(), n), [&](std::int64_t i) { return 2 * x.host[i]; });
    std::vector<double> samples(bench.small() ? 1 : 9);
    for (double& sample : samples) sample = host_microseconds([&] { run(stream_count); });
    return median(samples);
  };
  const double serial = time(1);
  const double overlapped = time(kStreams);
  bench.report(overlapped, fmt::format("{:.2f} x one stream", serial / overlapped));
  bench.report(serial, {}, "one_stream");
}

const Registration kOverlapCases([](Cases& cases) {
  for (const std::int64_t n : cases.sizes<std::int64_t>({1 << 25}, {1 << 12})) {
    cases.add(fmt::format("overlap/f32/{}", n), bytes(2.0 * n * sizeof(float)),
              [n](Bench& bench) { overlap_case(bench, n); });
  }
});

}  // namespace
}  // namespace tegula::bench
