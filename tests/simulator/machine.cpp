// The hooks for threads, barriers, shuffles and shared memory.
#define TG_DEFINES_HOOKS
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <tegula/dsl/hints.hpp>
#include <tegula/dsl/machine/shared_simulated.hpp>
#include <vector>

#include "cluster.hpp"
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

// The warps that make the loads which run ahead. They follow the consumer's, at a multiple of their own number.
struct Producer {
  void (*body)(const void*) = nullptr;
  const void* context = nullptr;
  std::vector<int> sizes =
      {};  // For each ring: the bytes of a slot, the slots, and the arrivals by which a warp frees one.
  int first = kMostThreads;
  std::vector<std::vector<unsigned>> words = {};  // For each thread, those of every ring.
  std::vector<unsigned> signals = {};
};

struct Program {
  int threads = 0;  // without the producer's
  void (*body)(const void*) = nullptr;
  const void* context = nullptr;
  Producer producer;
  std::vector<Memory> producers_arena = std::vector<Memory>(1);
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
Program& this_program() { return of_member<Program>(); }

bool in_producer() { return current_thread() >= this_program().producer.first; }

// What the joined kernel does before its roles part.
void open_rings(Program& mine) {
  using namespace detail;
  Producer& producer = mine.producer;
  producer.first = std::max<int>(mine.threads, kProducerThreads);
  std::vector<unsigned> words;
  for (std::size_t ring = 0; 3 * ring < producer.sizes.size(); ++ring) {
    const auto bytes = static_cast<unsigned>(producer.sizes[3 * ring]),
               slots = static_cast<unsigned>(producer.sizes[3 * ring + 1]);
    const unsigned base =
        tegula_simulator_lasting_buffer(static_cast<int>(slots * bytes), -1000 - static_cast<int>(ring));
    const unsigned signals =
        tegula_simulator_lasting_buffer(1024, -999) + 8 * static_cast<unsigned>(producer.signals.size());
    words.insert(words.end(), {slots, base, signals, 0, 0, 0});
    for (unsigned k = 0; k < 2 * slots; ++k) {
      tegula_simulator_open_signal(
          producer.signals.emplace_back(signals + 8 * k),
          k % 2 == 0 ? int{kProducerThreads} : producer.sizes[3 * ring + 2] * mine.threads / kWarp);
    }
  }
  producer.words.assign(producer.first + kProducerThreads, words);
}

void begin_program(int threads, void (*body)(const void*), const void* context, const Producer& producer) {
  // NaN, so that reading what no thread wrote shows.
  Program& mine = this_program();
  std::memset(mine.memory[0].bytes.data(), 0xff, mine.arena);
  std::memset(mine.memory[0].bytes.data() + kSharedBytes - mine.buffers, 0xff, mine.buffers);
  mine.arena = mine.buffers = 0;
  mine.holders.assign(threads, {});
  mine.taken.clear();
  mine.lasting.clear();
  mine.threads = threads;
  mine.body = body;
  mine.context = context;
  mine.producer = producer;
  if (producer.body != nullptr) open_rings(mine);
}

void end_program() {
  for (const unsigned signal : this_program().producer.signals) detail::tegula_simulator_close_signal(signal);
  this_program().producer = {};
  end_copies();
  end_products();
  forget_thread_accesses();
}

void run_thread(const void* /*context*/) {
  if (current_thread() < this_program().threads) return this_program().body(this_program().context);
  if (in_producer()) this_program().producer.body(this_program().producer.context);
}

}  // namespace

std::byte* shared_bytes(unsigned address, std::size_t count) {
  if (address + count > this_program().arena &&
      (address < kSharedBytes - this_program().buffers || address + count > kSharedBytes)) {
    fail("an access is outside the shared memory that the kernel asked for");
  }
  return this_program().memory[0].bytes.data() + address;
}

}  // namespace tegula::simulator

namespace tegula::detail {

using namespace simulator;

void tegula_simulator_run(int threads, int members, void (*body)(const void*), const void* context) {
  member_count = members;
  const Producer producer = this_program().producer;
  in_each_member([&] { begin_program(threads, body, context, producer); });
  run_fibres(producer.body != nullptr ? this_program().producer.first + kProducerThreads : threads, run_thread,
             nullptr);
  in_each_member(end_program);
}

int tegula_simulator_member() { return current_member; }
void tegula_simulator_cluster_barrier() { meet_cluster(); }

const void* tegula_simulator_in_member(int rank, const void* own) {
  const auto offset = static_cast<unsigned>(static_cast<const std::byte*>(own) - this_program().memory[0].bytes.data());
  const void* other = nullptr;
  reach_into(rank, [&] { other = shared_bytes(offset, 1); });
  return other;
}

void tegula_simulator_add_producer(void (*body)(const void*), const void* context, const int* sizes, int rings) {
  this_program().producer = {body, context, {sizes, sizes + 3 * static_cast<std::ptrdiff_t>(rings)}};
}

unsigned* tegula_simulator_ring(int ring) {
  return &this_program().producer.words.at(current_thread()).at(static_cast<std::size_t>(ring) * kRingWords);
}

int tegula_simulator_thread() { return current_thread() - (in_producer() ? this_program().producer.first : 0); }
void tegula_simulator_barrier() { meet(in_producer() ? int{kProducerThreads} : this_program().threads); }

const unsigned* tegula_simulator_exchange(unsigned word) {
  thread_local std::array<unsigned, kWarp> words;
  const std::byte* const offers = exchange(&word, sizeof word);
  for (int lane = 0; lane < kWarp; ++lane) std::memcpy(&words[lane], offers + lane * kOfferBytes, sizeof word);
  return words.data();
}

void* tegula_simulator_scratch(int bytes) {
  Program& mine = this_program();
  if (in_producer()) return mine.producers_arena[0].bytes.data();
  mine.arena = std::max<unsigned>(mine.arena, bytes);
  mine.require_room();
  return mine.memory[0].bytes.data();
}

unsigned tegula_simulator_take_buffer(int bytes) { return this_program().take(bytes); }

void tegula_simulator_give_back(unsigned address) {
  std::erase_if(this_program().holders[current_thread()].held,
                [address](const Extent& extent) { return extent.begin == address; });
}

unsigned tegula_simulator_lasting_buffer(int bytes, int key) {
  Program& mine = this_program();
  const auto [found, is_new] = mine.lasting.try_emplace({bytes, key});
  if (is_new) found->second = mine.place(bytes, kSharedBytes - mine.buffers, {});
  return found->second.begin;
}

}  // namespace tegula::detail
