// The bandwidth ceiling.
#include <fmt/core.h>

#include <cstring>

#include "bench/case.hpp"

namespace tegula::bench {
namespace {

void copy_case(Bench& bench, std::int64_t size) {
  const std::int64_t words = size / 8;  // Bytes are drawn and compared eight at a time.
  auto& from = bench.random<std::uint64_t>(words, [](Random& random) { return random.bits(); });
  auto& to = bench.output<std::uint64_t>(words);
  const auto compare = [&](std::int64_t begin, std::int64_t end) {
    if (std::memcmp(&from.host[begin], &to.host[begin], (end - begin) * 8) != 0) throw WrongResult("the copy differs");
  };
  bench.measure(
      {.run = [&] { bench.stream.copy(to.device, from.device); }, .check = [&] { parallel_for(words, compare); }});
}

const Registration kCopyCases([](Cases& cases) {
  const std::int64_t size = cases.small() ? 1 << 20 : 1 << 30;
  cases.add(fmt::format("copy/u8/{}", size), bytes(2.0 * static_cast<double>(size)),
            [size](Bench& bench) { copy_case(bench, size); });
});

}  // namespace
}  // namespace tegula::bench
