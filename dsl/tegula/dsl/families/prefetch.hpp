// names: prefetch
// Fetching memory into the L2 cache ahead of its use.
#pragma once

#include "../machine.hpp"

namespace tegula {

/// Starts to bring `count` elements, or 512 KiB of them, into L2, for this program or a later one, and waits for
/// nothing. It changes no result. A count of 0 or less does nothing, and so does the CPU, whose caches look ahead by
/// themselves.
template <class T>
void prefetch([[maybe_unused]] const T* first, [[maybe_unused]] int64_t count) {
#if TG_GPU && !TG_PRODUCER
  constexpr int64_t kMost = (512 << 10) / sizeof(T);  // the instruction has 20 bits for a size
  const int bytes = count > 0 ? int((count < kMost ? count : kMost) * sizeof(T)) : 0;
  const char* const start = reinterpret_cast<const char*>(first);
#if TG_TMA
  // The copy engine takes whole, aligned runs of 16 bytes.
  const int skipped = int(-reinterpret_cast<int64_t>(first) & 15), whole = (bytes - skipped) & ~15;
  if (detail::thread() == 0 && whole > 0) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start + skipped), "r"(whole));
  }
#else
  TG_ROLLED
  for (int at = 64 * detail::thread(); at < bytes; at += 64 * detail::kThreads) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(start + at));
  }
#endif
#endif
}

}  // namespace tegula
