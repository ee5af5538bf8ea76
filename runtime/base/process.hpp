// Living inside someone else's process: forks, exit, and threads of our own.
#pragma once
#include <pthread.h>

#include <atomic>
#include <functional>

namespace tegula::detail {

extern std::atomic<bool> in_forked_child;

[[noreturn]] void fail_in_forked_child();

/// Called before the process gets a thread, lock or driver state that a forked child could not use.
void claim_process();

inline bool forked() noexcept { return in_forked_child.load(std::memory_order_relaxed); }

/// Process-wide state. It is never destroyed, so that statics may use it in any order.
template <class T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

/// Starts a thread with a large stack, the default floating-point mode, and the program's signals blocked.
pthread_t start_thread(std::function<void()> body);

/// How many threads can run at once.
int processor_count();

/// Runs a compile on a large stack, as one of at most `processor_count()` at once. An exit waits for it.
void run_compile(const std::function<void()>& compile);
/// Two parts of one compile, side by side.
void run_together(const std::function<void()>& first, const std::function<void()>& second);

/// Has an exit wait for compiles before the destructors of the libraries loaded so far run.
void join_compiles_at_exit();
bool exiting();

}  // namespace tegula::detail
