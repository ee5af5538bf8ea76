// Each library function at a size and at ten times that size. Its results are checked by its own case or its tests.
#include <fmt/core.h>

#include <algorithm>
#include <tegula/kernels.hpp>
#include <vector>

#include "bench/case.hpp"

namespace tegula::bench {
namespace {

using std::int64_t;

constexpr int64_t kColumns = 1024;

/// Arrays for `rows` rows of kColumns. The inputs repeat a stretch of values in [0, 1).
struct Arrays {
  Arrays(const Stream& stream, int64_t rows)
      : a(stream.alloc<float>(rows * kColumns)),
        b(stream.alloc<float>(a.size())),
        out(stream.alloc<float>(a.size())),
        more(stream.alloc<float>(a.size())),
        zeros(stream.alloc<int>(rows)) {
    std::vector<float> stretch(std::min<std::size_t>(a.size(), 1 << 20));
    fill_random(std::span(stretch), 1, [](Random& source) { return source.uniform(); });
    const auto once = stream.upload(stretch);
    for (std::size_t at = 0; at < a.size(); at += once.size()) {
      const std::size_t count = std::min(once.size(), a.size() - at);
      stream.copy(a.subspan(at, count), once.subspan(0, count));
    }
    stream.copy(b, a);
    stream.fill(zeros, 0);
  }

  Buffer<float> a, b, out, more;
  Buffer<int> zeros;
};

struct Job {
  const char* name;
  void (*run)(const Stream& s, const Arrays& x, int64_t rows);
};

// clang-format off
#define TG_JOB(name, ...) \
  Job { #name, [](const Stream& s, const Arrays& x, int64_t rows) { name(s, __VA_ARGS__); } }
constexpr Job kJobs[] = {
    TG_JOB(add, x.a, x.b, x.out, rows * kColumns),
    TG_JOB(swiglu, x.a, x.b, x.out, rows * kColumns),
    TG_JOB(sum, x.a, x.out, rows * kColumns),
    TG_JOB(inclusive_sum, x.a, x.out, rows * kColumns),
    TG_JOB(exclusive_sum, x.a, x.out, rows * kColumns),
    TG_JOB(transpose, x.a, x.out, rows, kColumns),
    TG_JOB(threshold, x.a, 0.5F, x.out.as<std::uint8_t>(), x.more.as<int>(), rows, kColumns),
    TG_JOB(five_point_stencil, x.a, x.out, rows, kColumns, 0.6, 0.1),
    TG_JOB(softmax, x.a, x.out, rows, kColumns),
    TG_JOB(cross_entropy, x.a, x.zeros, x.more, x.out, rows, kColumns),
    TG_JOB(layer_norm, x.a, x.b, x.b, x.out, rows, kColumns),
    TG_JOB(layer_norm_backward, x.a, x.b, x.b, x.out, x.more, x.more.subspan(kColumns), rows, kColumns),
    TG_JOB(rms_norm, x.a, x.b, x.out, rows, kColumns),
    TG_JOB(linear_recurrence, x.a, x.b, x.out, rows, kColumns),
    TG_JOB(dropout, x.a, x.out, rows * kColumns, 0.1, 7),
    TG_JOB(rope, x.a, x.b, x.b, x.out, rows / 4, 4 * kColumns / 128, 128),
    TG_JOB(route_topk, x.a, x.more.as<int>(), x.out, 4 * rows, kColumns / 4, 8),
    TG_JOB(gemv_int4, x.a.as<std::uint32_t>(), x.b, x.b, x.out, rows, 8 * kColumns, 128),
    TG_JOB(decode_boxes, x.a, x.b, x.b, x.out, rows / 32, 8 * kColumns),
    TG_JOB(histogram, x.a.as<std::uint8_t>(), x.out.as<int>(), 4 * rows * kColumns, 256),
    TG_JOB(select_if, x.a, Comparison::Less, 0.5F, x.out, x.more.as<int64_t>(), rows * kColumns),
    TG_JOB(radix_sort, x.a, x.out, rows * kColumns),
    TG_JOB(merge_sort, x.a, x.out, rows * kColumns),
    TG_JOB(sample_sort, x.a, x.out, rows * kColumns),
};
#undef TG_JOB
// clang-format on

/// Reports the longer time, with its ratio to the shorter.
void scaling_case(Cases& cases, const Job& job, int64_t rows) {
  cases.add(fmt::format("scaling/{}/{}", job.name, 10 * rows * kColumns), {}, [&job, rows](Bench& bench) {
    const Arrays arrays(bench.stream, 10 * rows);
    const auto time = [&](int64_t with_rows) {
      return measure(bench.stream, [&] { job.run(bench.stream, arrays, with_rows); }, {.runs = 9, .rest = false})
          .median;
    };
    const double tenth = time(rows), whole = time(10 * rows);
    bench.report(whole, fmt::format("{:.1f} x the time of a tenth of the size", whole / tenth));
  });
}

const Registration kScalingCases([](Cases& cases) {
  for (const Job& job : std::span(kJobs).first(cases.small() ? 1 : std::size(kJobs))) {
    scaling_case(cases, job, cases.small() ? 32 : 8192);
  }
});

}  // namespace
}  // namespace tegula::bench
