// The hooks of dsl/machine/simulated.hpp: threads, barriers, shuffles and the scratch arena.
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "fibres.hpp"

namespace {

using namespace tegula::simulator;

constexpr int kSharedBytes = 227 << 10;

struct Arena {
  std::vector<std::max_align_t> memory = std::vector<std::max_align_t>(kSharedBytes / sizeof(std::max_align_t));
  int dirty = kSharedBytes;
};
thread_local Arena arena;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void tegula_simulator_run(int threads, void (*body)(const void*), const void* context) {
  // NaN, so that reading what no thread wrote shows.
  std::memset(arena.memory.data(), 0xff, arena.dirty);
  arena.dirty = 0;
  run_fibres(threads, body, context);
}

int tegula_simulator_thread() { return current_thread(); }
void tegula_simulator_barrier() { meet(thread_count()); }

void* tegula_simulator_scratch(int bytes) {
  if (bytes > kSharedBytes) fail("a kernel needs more shared memory than a GPU has");
  arena.dirty = std::max(arena.dirty, bytes);
  return arena.memory.data();
}

const unsigned* tegula_simulator_exchange(unsigned word) {
  thread_local std::array<unsigned, kWarp> words;
  const std::byte* const offers = exchange(&word, sizeof word);
  for (int lane = 0; lane < kWarp; ++lane) std::memcpy(&words[lane], offers + lane * kOfferBytes, sizeof word);
  return words.data();
}

}  // extern "C"
#pragma GCC visibility pop
