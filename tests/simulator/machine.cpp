// The hooks for threads, barriers, shuffles and shared memory.
#define TG_DEFINES_HOOKS
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <tegula/dsl/machine/shared_simulated.hpp>
#include <vector>

#include "fibres.hpp"
#include "shared_memory.hpp"

namespace tegula::simulator {
namespace {

struct alignas(1024) Memory {
  std::array<std::byte, kSharedBytes> bytes;
};

struct Program {
  std::vector<Memory> memory = std::vector<Memory>(1);
  unsigned arena = kSharedBytes, buffers = 0;  // the most used of each
  // As on a GPU, a buffer's memory serves no other. They are told apart by size and by how many a thread has open.
  std::map<std::pair<int, int>, unsigned> addresses;
  std::vector<int> open;

  void require_room() const {
    if (arena + buffers > kSharedBytes) fail("a kernel needs more shared memory than a GPU has");
  }

  unsigned buffer(int bytes, int depth) {
    const auto [place, is_new] = addresses.try_emplace({bytes, depth});
    if (is_new) {
      buffers += (bytes + 1023) / 1024 * 1024;
      require_room();
      place->second = kSharedBytes - buffers;
    }
    return place->second;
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
  mine.open.assign(threads, 0);
  mine.addresses.clear();
  run_fibres(threads, body, context);
  end_copies();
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

unsigned tegula_simulator_buffer(int bytes) {
  int& open = simulator::program.open[current_thread()];
  open += bytes < 0 ? -1 : 1;
  return bytes < 0 ? 0 : simulator::program.buffer(bytes, open);
}

unsigned tegula_simulator_lasting_buffer(int bytes, int key) { return simulator::program.buffer(bytes, -key); }

}  // namespace tegula::detail
