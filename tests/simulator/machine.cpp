// The hooks for threads, barriers, shuffles and shared memory.
#define TG_DEFINES_HOOKS
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <tegula/dsl/machine/shared_simulated.hpp>
#include <vector>

#include "fibres.hpp"
#include "proxies.hpp"
#include "shared_memory.hpp"

namespace tegula::simulator {
namespace {

struct alignas(1024) Memory {
  std::array<std::byte, kSharedBytes> bytes;
};

struct Extent {
  unsigned begin, end;
};

struct Program {
  std::vector<Memory> memory = std::vector<Memory>(1);
  unsigned arena = kSharedBytes, buffers = 0;  // the most used of each
  std::map<std::pair<int, int>, Extent> lasting;
  // Every thread takes the same buffers in the same order, and the first to come finds each its place.
  std::vector<Extent> taken;
  struct Holder {
    std::size_t count = 0;
    std::vector<Extent> held;
  };
  std::vector<Holder> holders;

  void require_room() const {
    if (arena + buffers > kSharedBytes) fail("a kernel needs more shared memory than a GPU has");
  }

  /// The highest place under `end` that is clear of `others`.
  Extent place(int bytes, unsigned end, std::vector<Extent> others) {
    const unsigned size = (bytes + 1023) / 1024 * 1024;
    std::ranges::sort(others, std::greater{}, &Extent::begin);
    for (const Extent& other : others) {
      if (other.end + size > end) end = std::min(end, other.begin);
    }
    buffers = std::max(buffers, kSharedBytes - end + size);
    require_room();
    return {end - size, end};
  }

  unsigned take(int bytes) {
    Holder& mine = holders[current_thread()];
    if (mine.count == taken.size()) {
      std::vector<Extent> others = mine.held;
      for (const auto& [key, extent] : lasting) others.push_back(extent);
      taken.push_back(place(bytes, kSharedBytes, others));
    }
    return mine.held.emplace_back(taken[mine.count++]).begin;
  }
};
thread_local Program program;

}  // namespace

std::byte* shared_bytes(unsigned address, std::size_t count) {
  if (address + count > program.arena && (address < kSharedBytes - program.buffers || address + count > kSharedBytes)) {
    fail("an access is outside the shared memory that the kernel asked for");
  }
  return program.memory[0].bytes.data() + address;
}

}  // namespace tegula::simulator

namespace tegula::detail {

using namespace simulator;

void tegula_simulator_run(int threads, void (*body)(const void*), const void* context) {
  // NaN, so that reading what no thread wrote shows.
  Program& mine = simulator::program;
  std::memset(mine.memory[0].bytes.data(), 0xff, mine.arena);
  std::memset(mine.memory[0].bytes.data() + kSharedBytes - mine.buffers, 0xff, mine.buffers);
  mine.arena = mine.buffers = 0;
  mine.holders.assign(threads, {});
  mine.taken.clear();
  mine.lasting.clear();
  run_fibres(threads, body, context);
  end_copies();
  end_products();
  forget_thread_accesses();
}

int tegula_simulator_thread() { return current_thread(); }
void tegula_simulator_barrier() { meet(thread_count()); }

const unsigned* tegula_simulator_exchange(unsigned word) {
  thread_local std::array<unsigned, kWarp> words;
  const std::byte* const offers = exchange(&word, sizeof word);
  for (int lane = 0; lane < kWarp; ++lane) std::memcpy(&words[lane], offers + lane * kOfferBytes, sizeof word);
  return words.data();
}

void* tegula_simulator_scratch(int bytes) {
  Program& mine = simulator::program;
  mine.arena = std::max<unsigned>(mine.arena, bytes);
  mine.require_room();
  return mine.memory[0].bytes.data();
}

unsigned tegula_simulator_take_buffer(int bytes) { return simulator::program.take(bytes); }

void tegula_simulator_give_back(unsigned address) {
  std::erase_if(simulator::program.holders[current_thread()].held,
                [address](const Extent& extent) { return extent.begin == address; });
}

unsigned tegula_simulator_lasting_buffer(int bytes, int key) {
  Program& mine = simulator::program;
  const auto [found, is_new] = mine.lasting.try_emplace({bytes, key});
  if (is_new) found->second = mine.place(bytes, kSharedBytes - mine.buffers, {});
  return found->second.begin;
}

}  // namespace tegula::detail
