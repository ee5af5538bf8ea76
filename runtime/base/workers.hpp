// A numbered list of slow tasks, shared among a few threads.
#pragma once
#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace tegula::detail {

class Workers {
 public:
  /// Starts `task(0)` to `task(count - 1)`.
  Workers(std::size_t count, std::function<void(std::size_t)> task);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Drops the tasks that have not begun.
  ~Workers();

  [[nodiscard]] bool done() const { return finished_ == errors_.size(); }
  /// Throws the error of the first task that had one, once.
  void wait();

 private:
  void work();
  void join();

  std::function<void(std::size_t)> task_;
  std::vector<std::exception_ptr> errors_;
  std::atomic<std::size_t> next_ = 0, finished_ = 0;
  std::mutex mutex_;
  std::vector<pthread_t> threads_;
};

}  // namespace tegula::detail
