#include "base/workers.hpp"

#include <algorithm>
#include <tegula/error.hpp>

#include "base/process.hpp"

namespace tegula::detail {

Workers::Workers(std::size_t count, std::function<void(std::size_t)> task) : task_(std::move(task)), errors_(count) {
  const std::size_t wanted = std::min(count, static_cast<std::size_t>(processor_count()));
  try {
    while (threads_.size() < wanted) threads_.push_back(start_thread([this] { work(); }));
  } catch (const Error&) {
    if (threads_.empty()) throw;
  }
}

Workers::~Workers() {
  next_ = errors_.size();
  if (!forked()) join();
}

void Workers::wait() {
  claim_process();
  const std::lock_guard lock(mutex_);
  join();
  std::exception_ptr first;
  for (std::exception_ptr& error : errors_) {
    if (!first) first = error;
    error = nullptr;
  }
  if (first) std::rethrow_exception(first);
}

void Workers::work() {
  for (std::size_t index = next_++; index < errors_.size(); index = next_++) {
    try {
      task_(index);
    } catch (...) {
      errors_[index] = std::current_exception();
    }
    ++finished_;
  }
}

void Workers::join() {
  for (const pthread_t thread : threads_) ::pthread_join(thread, nullptr);
  threads_.clear();
}

}  // namespace tegula::detail
