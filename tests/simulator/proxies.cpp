#include "proxies.hpp"

#define TG_DEFINES_HOOKS
#include <bitset>
#include <tegula/dsl/machine/shared_simulated.hpp>
#include <vector>

#include "fibres.hpp"
#include "shared_memory.hpp"

namespace tegula::simulator {
namespace {

/// The accesses of one kind that their threads have not yet fenced.
class Unfenced {
 public:
  void add(unsigned address) {
    const unsigned line = address / kLineBytes;
    if (threads_of_line_[line].test(current_thread())) return;
    threads_of_line_[line].set(current_thread());
    lines_of_thread_[current_thread()].push_back(line);
  }

  void fence(int thread) {
    for (const unsigned line : lines_of_thread_[thread]) threads_of_line_[line].reset(thread);
    lines_of_thread_[thread].clear();
  }

  [[nodiscard]] const std::vector<unsigned>& lines_of(int thread) const { return lines_of_thread_[thread]; }

  [[nodiscard]] bool any_in(unsigned address, unsigned bytes) const {
    for (unsigned line = address / kLineBytes; line * kLineBytes < address + bytes; ++line) {
      if (threads_of_line_.at(line).any()) return true;
    }
    return false;
  }

 private:
  using Threads = std::bitset<kMostThreads>;
  std::vector<Threads> threads_of_line_ = std::vector<Threads>(kSharedBytes / kLineBytes);
  std::vector<std::vector<unsigned>> lines_of_thread_ = std::vector<std::vector<unsigned>>(kMostThreads);
};

struct Accesses {
  Unfenced reads, writes;
};
Unfenced& reads() { return of_member<Accesses>().reads; }
Unfenced& writes() { return of_member<Accesses>().writes; }

}  // namespace

void note_thread_access(unsigned address, bool write) { (write ? writes() : reads()).add(address); }

void check_async_read(unsigned address, unsigned bytes) {
  if (writes().any_in(address, bytes)) fail("a thread's write has no fence.proxy.async before an asynchronous access");
}

void check_async_write(unsigned address, unsigned bytes) {
  check_async_read(address, bytes);
  if (reads().any_in(address, bytes)) fail("a thread's read has no fence.proxy.async before the copy engine's write");
}

std::vector<unsigned> take_writes() {
  std::vector<unsigned> lines = writes().lines_of(current_thread());
  for (unsigned& line : lines) line *= kLineBytes;
  writes().fence(current_thread());
  return lines;
}

void forget_thread_accesses() {
  for (int thread = 0; thread < thread_count(); ++thread) {
    reads().fence(thread);
    writes().fence(thread);
  }
}

}  // namespace tegula::simulator

namespace tegula::detail {

using namespace simulator;

char* tegula_simulator_access(unsigned address, bool write) {
  std::byte* const bytes = shared_bytes(address, 1);
  note_thread_access(address, write);
  return reinterpret_cast<char*>(bytes);
}

void tegula_simulator_publish() {
  simulator::reads().fence(current_thread());
  simulator::writes().fence(current_thread());
}

}  // namespace tegula::detail
