// The hooks for asynchronous copies. Each spoils its destination at once and happens as late as it may, so that both a
// missing wait and a slot that is refilled too soon show.
#define TG_DEFINES_HOOKS
#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <set>
#include <tegula/dsl/machine/shared_simulated.hpp>
#include <tegula/dsl/numbers.hpp>
#include <tegula/dsl/tensor_argument.hpp>
#include <utility>
#include <vector>

#include "fibres.hpp"
#include "proxies.hpp"
#include "shared_memory.hpp"

namespace tegula::simulator {
namespace {

using detail::BoxPlace;

struct Copy {
  unsigned to;
  const void* from;
  int bytes;

  void arrive() const {
    constexpr char kZeros[16] = {};
    std::memcpy(shared_bytes(to, bytes), from != nullptr ? from : kZeros, bytes);
  }
};

struct Box {
  BoxPlace place;
  detail::TensorArgument tensor;
  unsigned address;

  Box(const BoxPlace& box, unsigned shared)
      : place(box), tensor(*static_cast<const detail::TensorArgument*>(box.map)), address(shared) {
    if (address % 128 != 0) fail("a box must start at a multiple of 128 bytes");
  }

  [[nodiscard]] int bytes() const { return place.bytes * place.rows; }

  /// f(the element's offset from `address`, its place in the tensor or null).
  template <class F>
  void each_element(const F& f) const {
    for (int row = 0; row < place.rows; ++row) {
      for (int byte = 0; byte < place.bytes; byte += place.element_bytes) {
        const int64_t at[] = {place.x + byte / place.element_bytes, place.y + row, place.z, place.w};
        bool inside = true;
        int64_t offset = 0;
        for (int back = 0; back < 4; ++back) {
          inside = inside && at[back] >= 0 && at[back] < tensor.extents[back];
          offset += at[back] * tensor.strides[back] * place.element_bytes;
        }
        f(swizzled(address + row * place.bytes + byte, place.bytes) - address,
          inside ? static_cast<std::byte*>(tensor.data) + offset : nullptr);
      }
    }
  }
};

constexpr const char* kSignalBytes = "mbarrier";

struct Signal {
  int arrivals = 0, missing = 0, bytes = 0;
  unsigned phase = 0;
  std::vector<Box> boxes = {};
  std::vector<Copy> copies = {};
  int late_arrivals = 0;                          // They come after those copies.
  std::set<unsigned> writing = {}, written = {};  // The lines that threads write in this phase, and wrote in the last.

  void end_phase_if_done() {
    if (missing != 0 || bytes != 0) return;
    missing = arrivals;
    ++phase;
    written = std::exchange(writing, {});
    note_progress();
  }

  void deliver() {
    if (boxes.empty() && late_arrivals == 0) return;
    for (const Copy& copy : std::exchange(copies, {})) copy.arrive();
    missing -= std::exchange(late_arrivals, 0);
    if (missing < 0) fail("a signal has too many arrivals");
    for (const Box& box : boxes) {
      std::byte* const to = shared_bytes(box.address, box.bytes());
      std::memset(to, 0, box.bytes());
      box.each_element([&](unsigned offset, const std::byte* from) {
        if (from != nullptr) std::memcpy(to + offset, from, box.place.element_bytes);
      });
      bytes -= box.bytes();
    }
    boxes.clear();
    end_phase_if_done();
  }
};

struct Store {
  Box box;
  bool add;
  std::vector<std::byte> read;  // empty until it has left shared memory

  void write() const {
    box.each_element([&](unsigned offset, std::byte* to) {
      if (to == nullptr) return;
      if (!add) {
        std::memcpy(to, &read[offset], box.place.element_bytes);
        return;
      }
      float part = 0;
      std::memcpy(&part, &read[offset], sizeof part);
      std::atomic_ref(*reinterpret_cast<float*>(to)) += part;
    });
  }
};

struct Thread {
  std::vector<Copy> open;
  std::deque<std::vector<Copy>> groups;
  std::vector<Store> stores;
  std::vector<unsigned> fenced;  // Lines that it has written, which its next arrival hands on.
};

std::map<int, Thread>& threads() { return of_member<std::map<int, Thread>>(); }
std::map<unsigned, Signal>& signals() { return of_member<std::map<unsigned, Signal>>(); }

Signal& signal_at(unsigned address) {
  const auto found = signals().find(address);
  if (found == signals().end()) fail("a signal is used while it is not open");
  return found->second;
}

}  // namespace

void end_copies() {
  if (!signals().empty()) fail("a program ended with a signal open");
  for (const auto& [number, thread] : threads()) {
    if (!thread.open.empty() || !thread.groups.empty()) fail("a program ended with copies on their way");
    for (const Store& store : thread.stores) {
      if (store.read.empty()) fail("a program ended while a store still needed its shared memory");
      store.write();
    }
  }
  threads().clear();
}

}  // namespace tegula::simulator

namespace tegula::detail {

using namespace simulator;

void tegula_simulator_copy(unsigned to, const void* from, int bytes) {
  if (to % bytes != 0 || reinterpret_cast<uint64_t>(from) % bytes != 0) fail("an asynchronous copy is misaligned");
  std::memset(shared_bytes(to, bytes), 0xff, bytes);
  threads()[current_thread()].open.push_back({to, from, bytes});
}

void tegula_simulator_fence() {
  std::ranges::copy(take_writes(), std::back_inserter(threads()[current_thread()].fenced));
}

void tegula_simulator_arrive_after_copies(unsigned signal) {
  Signal& ending = signal_at(signal);
  Thread& mine = threads()[current_thread()];
  if (!take_writes().empty()) fail("a thread's write has no fence before the arrival that announces it");
  for (const unsigned line : std::exchange(mine.fenced, {})) ending.writing.insert(line);
  for (const Copy& copy : std::exchange(mine.open, {})) {
    ending.writing.insert(copy.to / kLineBytes * kLineBytes);
    ending.copies.push_back(copy);
  }
  ++ending.late_arrivals;
  note_progress();
}

void tegula_simulator_stop_early() {
  threads().erase(current_thread());
  let_thread_leave();
}

void tegula_simulator_commit_copies() {
  Thread& mine = threads()[current_thread()];
  mine.groups.push_back(std::move(mine.open));
  mine.open.clear();
}

void tegula_simulator_wait_for_copies(int left) {
  for (auto& groups = threads()[current_thread()].groups; std::ssize(groups) > left; groups.pop_front()) {
    for (const Copy& copy : groups.front()) {
      copy.arrive();
      note_thread_access(copy.to, true);
    }
  }
}

void tegula_simulator_open_signal(unsigned signal, int arrivals) {
  std::memcpy(shared_bytes(signal, 8), kSignalBytes, 8);
  if (!signals().try_emplace(signal, Signal{arrivals, arrivals}).second) fail("a signal is opened twice");
}

void tegula_simulator_close_signal(unsigned signal) {
  if (!signal_at(signal).boxes.empty() || signal_at(signal).late_arrivals != 0)
    fail("a signal is closed while a tile is on its way");
  if (std::memcmp(shared_bytes(signal, 8), kSignalBytes, 8) != 0) fail("a signal is overwritten while it is open");
  signals().erase(signal);
}

void tegula_simulator_arrive(unsigned signal, int bytes) {
  Signal& mine = signal_at(signal);
  if (--mine.missing < 0) fail("a signal has too many arrivals");
  mine.bytes += bytes;
  mine.end_phase_if_done();
}

void tegula_simulator_wait_for_phase(unsigned signal, unsigned parity) {
  for (meet(kWarp);; wait_for_others()) {
    Signal& mine = signal_at(signal);
    if (mine.phase % 2 == parity) mine.deliver();
    if (mine.phase % 2 != parity) break;
  }
  meet(kWarp);
  // What other threads wrote is now this one's to fence.
  if (current_thread() % kWarp != 0) return;
  for (const unsigned line : signal_at(signal).written) note_thread_access(line, true);
}

void tegula_simulator_load_box(unsigned to, const BoxPlace* box, unsigned signal) {
  const Box& mine = signal_at(signal).boxes.emplace_back(*box, to);
  std::memset(shared_bytes(to, mine.bytes()), 0xff, mine.bytes());
  check_async_write(to, mine.bytes());
  note_progress();
}

void tegula_simulator_multicast_box(unsigned to, const BoxPlace* box, unsigned signal) {
  for (int member = 0; member < member_count; ++member)
    reach_into(member, [&] { tegula_simulator_load_box(to, box, signal); });
}

void tegula_simulator_arrive_in_member(int rank, unsigned signal) {
  reach_into(rank, [&] { tegula_simulator_arrive(signal, 0); });
}

void tegula_simulator_store_box(const BoxPlace* box, unsigned from, bool add) {
  if ((box->x | box->y | box->z | box->w) < 0) fail("the copy engine cannot store at a negative coordinate");
  check_async_read(from, box->bytes * box->rows);
  threads()[current_thread()].stores.push_back({Box(*box, from), add, {}});
}

void tegula_simulator_wait_for_boxes(int left, bool written) {
  const auto mine = threads().find(current_thread());
  if (mine == threads().end()) return;
  std::vector<Store>& stores = mine->second.stores;
  for (int k = 0; k < std::ssize(stores) - left; ++k) {
    Store& store = stores[k];
    const std::byte* const from = shared_bytes(store.box.address, store.box.bytes());
    if (store.read.empty()) store.read.assign(from, from + store.box.bytes());
    if (written) store.write();
  }
  if (written) stores.clear();
}

}  // namespace tegula::detail
