// A GPU's threads as fibres. The warps of a program take turns in a random order, each running as far as its next
// barrier, which is the schedule that most surely exposes a missing one.
#pragma once

#include <cstddef>

namespace tegula::simulator {

constexpr int kWarp = 32, kMostThreads = 1024;

int current_thread();
int thread_count();

/// Waits until `count` threads, aligned to that count, have all called it. 32 is a warp, and 128 a warpgroup.
void meet(int count);

/// Waits for every thread of the cluster that has not ended.
void meet_cluster();
bool member_has_ended();

/// Lets the other warps run, while this one waits for something that they will do. Every thread of a warp calls it.
void wait_for_others();

/// This thread may end before the others, as one does that finds a fault in checked mode.
void let_thread_leave();

/// Says that something happened which a waiting warp may be waiting for.
void note_progress();

/// Every thread of the warp offers up to kOfferBytes, and gets all 32 offers, kOfferBytes apart.
constexpr std::size_t kOfferBytes = 64;
const std::byte* exchange(const void* offer, std::size_t bytes);

/// Runs `body` in each of `threads` fibres, for each program of the cluster.
void run_fibres(int threads, void (*body)(const void*), const void* context);

/// Ends the test program, for a kernel has done what a GPU would not survive.
[[noreturn]] void fail(const char* what);

}  // namespace tegula::simulator
