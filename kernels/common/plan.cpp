#include "common/plan.hpp"

#include <algorithm>
#include <bit>
#include <string>

namespace tegula::detail::untyped {
namespace {

bool is_power_of_two(int value, int most) { return value > 0 && value <= most && std::has_single_bit(unsigned(value)); }

const Tiling& checked(const Call& call, const Tiling& tiling) {
  const auto power_of_two = [&](const char* field, int value, int most) {
    if (is_power_of_two(value, most)) return;
    call.refuse(std::string("the tiling's `") + field + "` is " + std::to_string(value) +
                ". Give a power of two up to " + std::to_string(most) + ".");
  };
  power_of_two("block", tiling.block, 1 << 18);
  power_of_two("warps", tiling.warps, 32);
  power_of_two("vector", tiling.vector, 16);
  if (tiling.width != 0) power_of_two("width", tiling.width, tiling.block);
  if (tiling.ahead < 0) call.refuse("the tiling's `ahead` is negative. Give a count, or 0.");
  if (tiling.programs < 0) call.refuse("the tiling's `programs` is negative. Give a count, or 0.");
  if (tiling.loads > evict_last || tiling.stores > evict_last) {
    call.refuse("the tiling's `loads` and `stores` are each evict_first, evict_last or 0.");
  }
  return tiling;
}

}  // namespace

Plan::Plan(const Call& call, const Stream& on, Job job, const Tiling& asked, std::int64_t length,
           std::initializer_list<Argument> memory)
    : stream(on), element(element_of(*memory.begin())), on_cpu(on.device().properties().architecture == 0) {
  const int bytes = bytes_of(*memory.begin());
  Tiling::operator=(asked != Tiling{} ? checked(call, asked)
                                      : tiling_for(job, on.device().properties().architecture, bytes, length));
  vector = on_cpu ? 1 : std::min({vector, 16 / bytes, block});
  for (const Argument& operand : memory) {
    align_to(reinterpret_cast<std::intptr_t>(operand.value().region.address) / bytes_of(operand));
  }
}

void Plan::align_to(std::int64_t pitch) {
  while (pitch % vector != 0) vector /= 2;
}

int Plan::columns_for(std::int64_t length) const {
  return length >= block ? block : static_cast<int>(std::bit_ceil(static_cast<unsigned>(length)));
}

int Plan::width_for(std::int64_t rows, std::int64_t columns) const {
  const int usual = width != 0 ? width : 1 << std::bit_width(static_cast<unsigned>(block)) / 2;
  return std::max(std::min(usual, columns_for(columns)), block / columns_for(rows));
}

std::int64_t Plan::programs_for(std::int64_t tiles) const {
  return programs == 0 ? tiles : std::min<std::int64_t>(tiles, programs);
}

Options Plan::options() const {
  return {.warps = warps, .vector = vector, .programs_per_multiprocessor = programs_per_multiprocessor};
}

Options Plan::fast_options() const {
  Options fast = options();
  fast.fast_math = true;
  return fast;
}

}  // namespace tegula::detail::untyped
