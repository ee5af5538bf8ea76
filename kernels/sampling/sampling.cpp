#include <algorithm>
#include <bit>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/sample.tg.hpp>
#include <tegula/kernels/sampling.hpp>

#include "common/arrays.hpp"

namespace tegula::detail::untyped {

void sample(const Stream& stream, const Array& logits, const Span<const SamplingSettings>& settings,
            const Argument& positions, const Argument& tokens) {
  record_call(sample, stream, logits, settings, positions, tokens);
  constexpr int kGroups = 1024, kLeastGroup = 128, kLanes = 4096;
  Call call("sample");
  require_rank(call, "logits", logits, 1, 2);
  const std::int64_t rows = extent_of(logits, 1), columns = extent_of(logits, 0);
  if (rows == 0) return;
  if (columns < 1 || columns > kGroups * kLanes) {
    call.refuse("a row of `logits` has " + std::to_string(columns) + " columns. It must have from 1 to 2^22.");
  }
  require_rows(call, "logits", logits, logits.view().extents.rank());
  if (settings.region().address == nullptr || settings.size() < static_cast<std::size_t>(rows)) {
    call.refuse("`settings` must hold an entry for each of the " + std::to_string(rows) + " rows.");
  }
  call.reads("logits", logits);
  call.reads("settings", Argument(settings.as<const std::uint8_t>()), rows * sizeof(SamplingSettings));
  call.reads("positions", positions, rows);
  call.writes("tokens", tokens, rows);

  const int group = std::max<int>(kLeastGroup, std::bit_ceil<unsigned>(cdiv(columns, kGroups)));
  const int batch = std::max(1, 1024 / group);
  const Argument first = first_of(logits);
  const auto peaks = stream.scratch<float>(2 * rows * kGroups);
  const Span<float> masses = peaks.subspan(rows * kGroups);
  retyped(kernels::SummariseLogits<float>({group, kGroups, batch}, {.warps = 8, .fast_math = true}), logits.element())
      .launch(stream, {rows, kGroups / batch}, {first, stride_of(logits, 1), columns, settings, peaks, masses});
  retyped(kernels::Sample<float>({group, kGroups, kLanes / group},
                                 {.warps = 8, .fast_math = true, .programs_per_multiprocessor = 1}),
          logits.element())
      .launch(stream, rows, {first, stride_of(logits, 1), columns, settings, positions, peaks, masses, tokens});
}

}  // namespace tegula::detail::untyped
