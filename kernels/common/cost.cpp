#include "common/cost.hpp"

#include <algorithm>
#include <cmath>
#include <tegula/dsl/numbers.hpp>
#include <tegula/stream.hpp>

namespace tegula::detail::untyped {
namespace {

// Fitted to a Hopper card's times for every candidate of the products, on generated shapes.
constexpr double kLaunchCycles = 11000;
constexpr double kL2BytesACycle = 80;  // into one multiprocessor
constexpr double kMemoryEfficiency = 0.95;
constexpr double kIdleGain = 0.3;  // Idle multiprocessors leave the others more power and more of L2.
// A part's sums are written and announced, and at last all the parts are read.
constexpr double kWriteCycles = 1000, kWrittenBytesACycle = 11.4;
constexpr double kReadCycles = 2300, kReadPartCycles = 390, kReadBytesACycle = 46;
constexpr double kPaddingCost = 3.2;  // on a full card, beyond that of a byte that is copied
constexpr int kMostParts = 16, kMostUnevenParts = 6;
constexpr double kSplittingKernel = 1.025;  // how much slower its whole waves are

// Two limits that are near each other delay a kernel more than either alone.
double slower_of(double a, double b, double sharpness) {
  const double most = std::max(a, b);
  return most == 0 ? 0 : most * std::pow(1 + std::pow(std::min(a, b) / most, sharpness), 1 / sharpness);
}

int resident_programs(const DeviceProperties& device, const TileChoice& choice, const Demand& demand) {
  constexpr std::int64_t kReserved = 1024;
  if (demand.shared_bytes > static_cast<std::int64_t>(device.shared_bytes_per_program)) return 0;
  if (device.threads_per_multiprocessor == 0) return 1;  // A simulated GPU has no such limits.
  const int threads = 32 * std::max(1, choice.warps);
  const auto by_memory =
      device.shared_bytes_per_multiprocessor / (std::max<std::int64_t>(0, demand.shared_bytes) + kReserved);
  const int most = std::min({device.programs_per_multiprocessor, device.threads_per_multiprocessor / threads,
                             device.registers_per_multiprocessor / (threads * std::max(32, demand.registers)),
                             static_cast<int>(by_memory)});
  return choice.programs_per_multiprocessor != 0 ? std::min(most, choice.programs_per_multiprocessor) : most;
}

std::int64_t programs_at_once(const Card& card, const TileChoice& choice, const Demand& demand, int resident) {
  if (choice.programs != 0) return choice.programs;
  // Splits that are asked for apply to every tile, if there are counters enough.
  if (choice.splits > 1 && demand.tiles > 0 && demand.tiles <= kKeptCounters) return demand.tiles * choice.splits;
  return std::int64_t{card.device.multiprocessors} * resident;
}

class Scheduler {
 public:
  Scheduler(const Card& card, const TileChoice& choice, const Demand& demand, int resident)
      : card_(card),
        demand_(demand),
        slots_(programs_at_once(card, choice, demand, resident)),
        waves_(demand.tiles / slots_),
        rest_(demand.tiles % slots_),
        best_{.choice = choice, .resident = resident} {}

  Schedule run() {
    const int asked = best_.choice.splits;
    const bool can_split = demand_.part_bytes != 0 && rest_ != 0 && rest_ <= kKeptCounters && demand_.steps > 1;
    if (can_split && asked > 1) {
      split_evenly(asked);
      return best_;
    }
    best_.cycles = total(rest_ != 0 ? whole_tile(rest_) : 0);
    best_.programs = whole_grid();
    if (!can_split || asked == 1 || card_.is_cpu()) return best_;
    const int most = static_cast<int>(std::min<std::int64_t>({kMostParts, slots_ / rest_, demand_.steps}));
    for (int parts = most; parts > 1; parts -= 1 + parts / 4) split_evenly(parts);
    if (!demand_.has_tails || most > kMostUnevenParts) return best_;
    for (int parts = std::max(2, most); parts <= kMostUnevenParts; ++parts) split_off_tails(parts);
    return best_;
  }

 private:
  /// While `active` programs run.
  [[nodiscard]] double step_cycles(std::int64_t active) const {
    const int multiprocessors = card_.device.multiprocessors;
    const auto sharing = static_cast<double>(cdiv(active, multiprocessors));
    const double idle = card_.is_cpu() ? 0 : std::max(0.0, 1 - static_cast<double>(active) / multiprocessors);
    const double arithmetic = std::max(sharing * demand_.step_cycles, demand_.step_cycles + demand_.step_latency);
    const double bytes = demand_.step_bytes + kPaddingCost * (1 - idle) * demand_.padding_bytes;
    return slower_of(arithmetic * (1 - kIdleGain * idle), sharing * bytes / kL2BytesACycle, 8);
  }

  [[nodiscard]] double whole_tile(std::int64_t active) const {
    return static_cast<double>(demand_.steps) * step_cycles(active) + demand_.tile_cycles;
  }

  [[nodiscard]] double total(double last_wave, double slowdown = 1) const {
    const double waves = waves_ != 0 ? static_cast<double>(waves_) * whole_tile(slots_) : 0;
    return kLaunchCycles + slower_of(slowdown * waves + last_wave, demand_.memory_bytes / card_.memory_rate, 3);
  }

  // Programs that fill a multiprocessor stay, so that their loads run ahead from one tile into the next.
  [[nodiscard]] std::int64_t whole_grid() const {
    if (best_.choice.programs != 0) return best_.choice.programs;
    const std::int64_t most = best_.resident == 1 && !card_.is_cpu() ? slots_ : highest<int>;
    return demand_.tiles == 0 ? 0 : cdiv(demand_.tiles, cdiv(demand_.tiles, most));
  }

  [[nodiscard]] double writing_a_part() const { return kWriteCycles + demand_.part_bytes / kWrittenBytesACycle; }
  [[nodiscard]] std::int64_t active_with(std::int64_t parts) const { return std::min(slots_, rest_ * parts); }
  /// The most parts that fall to one of the programs with no head.
  [[nodiscard]] double turns_with(std::int64_t parts) const {
    return static_cast<double>(cdiv(rest_ * (parts - 1), slots_ - rest_));
  }

  void split_evenly(int asked) {
    const std::int64_t each = cdiv(demand_.steps, asked);
    consider(cdiv(demand_.steps, each), each, each);
  }

  // The heads are longer, so that the tails are written just before they end.
  void split_off_tails(int parts) {
    const double turns = turns_with(parts), lead = turns * writing_a_part() / step_cycles(active_with(parts));
    const auto tail = static_cast<std::int64_t>((static_cast<double>(demand_.steps) - lead) / (parts - 1 + turns));
    if (tail >= 1) consider(parts, demand_.steps - (parts - 1) * tail, tail);
  }

  void consider(std::int64_t parts, std::int64_t head, std::int64_t tail) {
    const double step = step_cycles(active_with(parts));
    const double tails = turns_with(parts) * (static_cast<double>(tail) * step + writing_a_part());
    const double reading =
        kReadCycles + static_cast<double>(parts - 1) * (kReadPartCycles + demand_.part_bytes / kReadBytesACycle);
    const double last_wave = std::max(static_cast<double>(head) * step, tails) + reading + demand_.tile_cycles;
    const double cycles = total(last_wave, kSplittingKernel);
    if (cycles >= best_.cycles) return;
    best_.cycles = cycles, best_.programs = waves_ != 0 || best_.choice.programs != 0 ? slots_ : active_with(parts);
    best_.split_tiles = static_cast<int>(rest_), best_.parts = static_cast<int>(parts);
    best_.head = static_cast<int>(head), best_.tail = static_cast<int>(tail);
  }

  const Card& card_;
  const Demand& demand_;
  std::int64_t slots_, waves_, rest_;  // programs at once; waves that fill them; tiles of the wave that does not
  Schedule best_;
};

}  // namespace

Card::Card(const DeviceProperties& of) : device(of) {
  // Bytes a cycle for each multiprocessor, on the usual cards of an architecture. They do not come from the card's own
  // clocks, because a bundle must foresee every choice from the architecture and the count of multiprocessors.
  const int architecture = device.architecture;
  const double usual = architecture == 100 || architecture == 103 ? 27
                       : architecture == 90                       ? 15
                       : architecture == 80 || architecture == 0  ? 12.8
                                                                  : 5;
  memory_rate = kMemoryEfficiency * usual * device.multiprocessors;
}

double Card::multiply_adds(MatrixUnit unit, int element_bytes) const {
  const int architecture = device.architecture;
  const bool is_for_servers = architecture == 80 || (architecture >= 90 && architecture < 110);
  if (unit == MatrixUnit::Threads)
    return is_cpu() ? 8 : (architecture == 80 ? 64 : 128) / (element_bytes == 8 ? 4. : 1);
  if (element_bytes == 8) return architecture == 90 ? 128 : is_for_servers ? 64 : 2;
  const double of_bytes = unit == MatrixUnit::Groups ? 4096 : !is_for_servers ? 1024 : architecture == 80 ? 2048 : 2560;
  return of_bytes / element_bytes;
}

Schedule schedule_for(const Card& card, const TileChoice& choice, const Demand& demand) {
  const int resident = card.is_cpu() ? 1 : resident_programs(card.device, choice, demand);
  return resident == 0 ? Schedule{.choice = choice} : Scheduler(card, choice, demand, resident).run();
}

}  // namespace tegula::detail::untyped
