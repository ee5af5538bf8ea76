#include "base/process.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

struct Compiles {
  std::mutex mutex;
  std::condition_variable changed;
  int running = 0;
  bool exiting = false;
};

void join_compiles() {
  if (forked()) return;
  auto& compiles = immortal<Compiles>();
  std::unique_lock lock(compiles.mutex);
  compiles.exiting = true;
  compiles.changed.wait(lock, [&] { return compiles.running == 0; });
}

// NVRTC registers destructors as it compiles, and those run before any `atexit` handler of ours. But `exit` destroys
// its own thread's thread_local objects first of all.
struct MainThreadExit {
  MainThreadExit() = default;
  MainThreadExit(const MainThreadExit&) = delete;
  MainThreadExit& operator=(const MainThreadExit&) = delete;
  ~MainThreadExit() { join_compiles(); }
};

[[gnu::constructor]] void watch_main_thread() {
  if (::gettid() != ::getpid()) return;
  static thread_local const MainThreadExit watch;
}

void* thread_main(void* state) {
  const std::unique_ptr<std::function<void()>> body(static_cast<std::function<void()>*>(state));
  std::fesetenv(FE_DFL_ENV);
  (*body)();
  return nullptr;
}

class CompileSlot {
 public:
  CompileSlot() {
    std::unique_lock lock(compiles_.mutex);
    compiles_.changed.wait(lock, [&] { return compiles_.running < processor_count(); });
    ++compiles_.running;
  }
  CompileSlot(const CompileSlot&) = delete;
  CompileSlot& operator=(const CompileSlot&) = delete;
  ~CompileSlot() {
    const std::lock_guard lock(compiles_.mutex);
    --compiles_.running;
    compiles_.changed.notify_all();
  }

 private:
  Compiles& compiles_ = immortal<Compiles>();
};

}  // namespace

std::atomic<bool> in_forked_child = false;

void fail_in_forked_child() {
  fail(ErrorKind::Unavailable,
       "Tegula cannot be used in a child forked after its parent used it: threads and CUDA do not survive a fork.\n"
       "Fork before the first use, or exec.");
}

void claim_process() {
  if (forked()) fail_in_forked_child();
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
}

pthread_t start_thread(std::function<void()> body) {
  claim_process();
  auto state = std::make_unique<std::function<void()>>(std::move(body));
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF}) sigdelset(&blocked, fault);
  ::pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread{};
  int status = EAGAIN;
  // Only touched pages cost memory, but a limit on address space may refuse the full size.
  for (std::size_t mebibytes = 256; status != 0 && mebibytes >= 16; mebibytes /= 4) {
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, mebibytes << 20);
    status = ::pthread_create(&thread, &attributes, thread_main, state.get());
    ::pthread_attr_destroy(&attributes);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (status != 0) {
    fail(ErrorKind::OutOfMemory, "cannot start a thread: {}. Raise the limit on threads or on virtual memory.",
         std::strerror(status));
  }
  static_cast<void>(state.release());  // NOLINT(bugprone-unused-return-value): the thread has it now
  return thread;
}

int processor_count() {
  static const int count = [] {
    cpu_set_t allowed;
    if (::sched_getaffinity(::getpid(), sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    return static_cast<int>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
  }();
  return count;
}

void run_compile(const std::function<void()>& compile) {
  claim_process();
  const CompileSlot slot;
  std::exception_ptr error;
  const pthread_t thread = start_thread([&] {
    try {
      compile();
    } catch (...) {
      error = std::current_exception();
    }
  });
  ::pthread_join(thread, nullptr);
  if (error) std::rethrow_exception(error);
}

void run_together(const std::function<void()>& first, const std::function<void()>& second) {
  std::array<std::exception_ptr, 2> errors;
  const auto run = [&](const std::function<void()>& task, std::exception_ptr& error) {
    try {
      task();
    } catch (...) {
      error = std::current_exception();
    }
  };
  const pthread_t thread = start_thread([&] { run(second, errors[1]); });
  run(first, errors[0]);
  ::pthread_join(thread, nullptr);
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void join_compiles_at_exit() { std::atexit(join_compiles); }

bool exiting() {
  auto& compiles = immortal<Compiles>();
  const std::lock_guard lock(compiles.mutex);
  return compiles.exiting;
}

}  // namespace tegula::detail
