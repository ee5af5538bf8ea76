#include "plan/vector.hpp"

#include <algorithm>
#include <tegula/dsl/traits.hpp>
#include <vector>

namespace tegula::detail {

// The narrowest elements get 16 bytes, unless a thread's run of the widest would then be more than a memory sector.
int vector_for(std::span<const AccessSize> accesses, int threads) {
  constexpr int kUsual = 4;
  constexpr int kSectorBytes = 32;
  constexpr int kUsualRounds = 4;
  constexpr int kMinor = 8;  // times fewer lanes than the largest access has
  int most_lanes = 0;
  for (const AccessSize& access : accesses) most_lanes = std::max(most_lanes, access.lanes);
  std::vector<AccessSize> main;
  std::ranges::copy_if(accesses, std::back_inserter(main), [&](const AccessSize& access) {
    return access.lanes > threads && access.lanes * kMinor > most_lanes && access.element_bytes > 0;
  });
  if (main.empty()) return kUsual;
  for (AccessSize& access : main) access.element_bytes = piece_of(access.element_bytes);
  const auto [narrowest, widest] = std::ranges::minmax(main, {}, &AccessSize::element_bytes);
  const int vector = std::max(1, std::min(kWidestBytes / narrowest.element_bytes, kSectorBytes / widest.element_bytes));

  // A narrow access is fastest where neighbouring threads have neighbouring lanes, so a majority of them decides.
  int count = 0;
  int narrow_count = 0;
  int narrow_width = 1;
  for (const AccessSize& access : main) {
    const int weight = access.in_loop ? kUsualRounds : 1;
    count += weight;
    if (access.width >= std::min(vector, kWidestBytes / access.element_bytes)) continue;
    narrow_count += weight;
    narrow_width = std::max(narrow_width, access.width);
  }
  return 2 * narrow_count > count ? narrow_width : vector;
}

}  // namespace tegula::detail
