// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "fibres.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "cluster.hpp"

namespace tegula::simulator {
namespace {

constexpr std::size_t kStackBytes = std::size_t{1} << 20;
constexpr int kWaiting = -1, kDone = -2, kInCluster = -3;

thread_local bool progress = false;

struct Fibre {
  std::jmp_buf resume{};
  int stop = 0;  // why it last paused: the size of the group that it meets, kWaiting, kDone or kInCluster
  unsigned exchanges = 0;
  bool leaves = false;  // alone, and then the others do not wait for it

  [[nodiscard]] bool has_left() const { return leaves && stop == kDone; }
};

// One to each program of a cluster, in each thread of the pool. Its fibres live on from program to program, and switch
// by _longjmp, which unlike swapcontext makes no system call.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { munmap(stacks_, kStackBytes * kMostThreads); }

  void start(int count, void (*body)(const void*), const void* context) {
    threads = count;
    body_ = body;
    context_ = context;
    while (started_ < count) start_fibre();
    warps_.resize(count / kWarp);
    std::iota(warps_.begin(), warps_.end(), 0);
    std::fill_n(stop_of_warp_.begin(), warps_.size(), kWarp);
    for (int thread = 0; thread < count; ++thread) fibres_[thread].exchanges = 0, fibres_[thread].leaves = false;
  }

  void give_each_warp_a_turn() {
    std::ranges::shuffle(warps_, random_);
    for (const int warp : warps_) advance(warp);
    for (const int warp : warps_) release_group_of(warp);
  }

  [[nodiscard]] bool has_ended() const { return all_stopped_at(0, threads / kWarp, kDone); }
  [[nodiscard]] bool awaits_cluster() const {
    return std::ranges::all_of(
        warps_, [&](int warp) { return stop_of_warp_[warp] == kInCluster || stop_of_warp_[warp] == kDone; });
  }
  void release_cluster() { std::ranges::replace(stop_of_warp_, kInCluster, kWarp); }

  void pause(int stop) {
    fibres_[current].stop = stop;
    if (_setjmp(fibres_[current].resume) == 0) _longjmp(home_, 1);
  }

  // Two sets take turns, so that a thread may run on to its next exchange while the others still read this one.
  std::byte* next_offers() { return offers_[current / kWarp * 2 + fibres_[current].exchanges++ % 2].data(); }

  void let_leave() { fibres_[current].leaves = true; }

  int current = 0, threads = 0;

 private:
  static void fibre_main();

  void start_fibre() {
    if (stacks_ == MAP_FAILED) fail("there is no address space for the fibres' stacks");
    ucontext_t context;
    getcontext(&context);
    current = started_++;
    context.uc_stack = {static_cast<char*>(stacks_) + kStackBytes * current, 0, kStackBytes};
    makecontext(&context, fibre_main, 0);
    if (_setjmp(home_) == 0) setcontext(&context);
  }

  void resume(int thread) {
    current = thread;
    if (_setjmp(home_) == 0) _longjmp(fibres_[thread].resume, 1);
  }

  void advance(int warp) {
    int& stop = stop_of_warp_[warp];
    if (stop != kWarp && stop != kWaiting) return;
    do {
      // A missing warp barrier shows in one order or the other.
      const int flip = random_() % 2 == 0 ? 0 : kWarp - 1;
      stop = kDone;
      for (int lane = 0; lane < kWarp; ++lane) {
        const int thread = warp * kWarp + (lane ^ flip);
        if (!fibres_[thread].has_left()) resume(thread);
        if (!fibres_[thread].has_left()) stop = fibres_[thread].stop;
      }
      for (const Fibre& fibre : std::span(fibres_).subspan(std::size_t{1} * warp * kWarp, kWarp)) {
        if (fibre.stop != stop && !fibre.has_left()) fail("the threads of a warp took different paths");
      }
      progress |= stop != kWaiting;
    } while (stop == kWarp);
  }

  bool all_stopped_at(int first, int count, int stop) const {
    for (int warp = first; warp < first + count; ++warp) {
      const bool has_left = stop_of_warp_[warp] == kDone && fibres_[std::size_t{1} * warp * kWarp].leaves;
      if (stop_of_warp_[warp] != stop && !has_left) return false;
    }
    return true;
  }

  void release_group_of(int warp) {
    const int stop = stop_of_warp_[warp], count = stop / kWarp;
    if (count < 2 || !all_stopped_at(warp / count * count, count, stop)) return;
    std::fill_n(&stop_of_warp_[warp - warp % count], count, kWarp);
    progress = true;
  }

  void* stacks_ = mmap(nullptr, kStackBytes* kMostThreads, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  std::vector<Fibre> fibres_ = std::vector<Fibre>(kMostThreads);
  std::vector<std::array<std::byte, kWarp * kOfferBytes>> offers_{2 * kMostThreads / kWarp};
  std::array<int, kMostThreads / kWarp> stop_of_warp_{};
  std::vector<int> warps_;
  std::jmp_buf home_{};
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  int started_ = 0;
  void (*body_)(const void*) = nullptr;
  const void* context_ = nullptr;
};

Scheduler& scheduler() { return of_member<Scheduler>(); }

bool holds_in_each_member(bool (Scheduler::*test)() const) {
  bool holds = true;
  in_each_member([&] { holds = holds && (scheduler().*test)(); });
  return holds;
}

void Scheduler::fibre_main() {
  Scheduler& self = scheduler();
  for (;;) {
    self.pause(kDone);
    self.body_(self.context_);
  }
}

}  // namespace

int current_thread() { return scheduler().current; }
int thread_count() { return scheduler().threads; }
void meet(int count) { scheduler().pause(count); }
void wait_for_others() { scheduler().pause(kWaiting); }
void let_thread_leave() { scheduler().let_leave(); }
void note_progress() { progress = true; }
void meet_cluster() { scheduler().pause(kInCluster); }
bool member_has_ended() { return scheduler().has_ended(); }

void run_fibres(int threads, void (*body)(const void*), const void* context) {
  in_each_member([&] { scheduler().start(threads, body, context); });
  while (!holds_in_each_member(&Scheduler::has_ended)) {
    progress = false;
    // A program gets as far ahead of the next as it can.
    in_each_member([] {
      bool moved = progress;
      for (progress = true; std::exchange(progress, false); moved |= progress) scheduler().give_each_warp_a_turn();
      progress = moved;
    });
    if (progress) continue;
    if (!holds_in_each_member(&Scheduler::awaits_cluster))
      fail("the warps of a program wait for each other, or took different paths");
    in_each_member([] { scheduler().release_cluster(); });
  }
}

const std::byte* exchange(const void* offer, std::size_t bytes) {
  std::byte* const offers = scheduler().next_offers();
  std::memcpy(offers + current_thread() % kWarp * kOfferBytes, offer, bytes);
  meet(kWarp);
  return offers;
}

void fail(const char* what) {
  std::fprintf(stderr, "simulator: %s (thread %d)\n", what, current_thread());
  std::abort();
}

}  // namespace tegula::simulator
