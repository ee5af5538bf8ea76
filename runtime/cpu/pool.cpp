#include "cpu/pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <tegula/error.hpp>
#include <vector>

#include "base/process.hpp"

namespace tegula::detail {
namespace {

struct Job {
  const std::function<void(unsigned, unsigned)>& body;
  const unsigned count;
  std::atomic<unsigned> next = 0;
  int workers = 0;
  bool finished = false;
  std::exception_ptr error = nullptr;
  std::condition_variable changed = {};

  // Ranges shrink as the end nears: few claims, and the threads still finish together.
  void work() {
    const unsigned parts = 4 * static_cast<unsigned>(processor_count());
    for (unsigned first = next; first < count;) {
      const unsigned end = first + std::max(1U, (count - first) / parts);
      if (!next.compare_exchange_weak(first, end)) continue;
      body(first, end);
      first = next;
    }
  }
};

class Pool {
 public:
  void run(Job& job) {
    std::unique_lock lock(mutex_);
    start_threads();
    jobs_.push_back(&job);
    if (job.count == 1) {
      has_jobs_.notify_one();
    } else {
      has_jobs_.notify_all();
    }
    job.changed.wait(lock, [&] { return job.finished; });
    if (job.error) std::rethrow_exception(job.error);
  }

 private:
  void start_threads() {
    try {
      for (; threads_ < processor_count(); ++threads_) ::pthread_detach(start_thread([this] { serve(); }));
    } catch (const Error&) {
      if (threads_ == 0) throw;
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      has_jobs_.wait(lock, [&] { return !jobs_.empty(); });
      Job& job = **std::ranges::min_element(jobs_, {}, &Job::workers);
      ++job.workers;
      lock.unlock();
      std::exception_ptr error;
      try {
        job.work();
      } catch (...) {
        error = std::current_exception();
        job.next = job.count;
      }
      lock.lock();
      if (error) job.error = std::move(error);
      std::erase(jobs_, &job);
      job.finished = --job.workers == 0;
      if (job.finished) job.changed.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_jobs_;
  std::vector<Job*> jobs_;
  int threads_ = 0;
};

}  // namespace

void run_on_pool(unsigned count, const std::function<void(unsigned, unsigned)>& body) {
  Job job{body, count};
  immortal<Pool>().run(job);
}

}  // namespace tegula::detail
