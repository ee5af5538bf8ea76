#include "common/plan.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "tuning/winners.hpp"

namespace tegula::detail::untyped {
namespace {

Tiling checked(const Call& call, const Tiling& tiling) {
  if (const std::string problem = problem_with(tiling); !problem.empty()) call.refuse(problem);
  return tiling;
}

Tiling tiling_for(Job job, const DeviceProperties& device, int element_bytes, std::int64_t length) {
  const TileChoice* const winner = winner_for(job, device.name, {element_bytes, size_class(length)});
  return winner != nullptr ? Tiling(*winner) : default_tiling(job, device.architecture, element_bytes, length);
}

}  // namespace

Plan::Plan(const Call& call, const Stream& on, Job job, const Tiling& asked, std::int64_t length,
           std::initializer_list<Argument> memory)
    : stream(on), element(element_of(*memory.begin())), on_cpu(on.device().properties().architecture == 0) {
  const int bytes = bytes_of(*memory.begin());
  Tiling::operator=
      (asked != Tiling{} ? checked(call, asked) : tiling_for(job, on.device().properties(), bytes, length));
  vector = on_cpu ? 1 : std::min({vector, 16 / bytes, block});
  for (const Argument& operand : memory) {
    align_to(reinterpret_cast<std::intptr_t>(operand.value().region.address) / bytes_of(operand));
  }
}

void Plan::will_write(std::int64_t count) {
  constexpr std::int64_t kMoreThanACache = 32 << 20;
  if (on_cpu && stores == 0 && count > kMoreThanACache / static_cast<std::int64_t>(size_of(element)))
    stores = evict_first;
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
