#include "device/verdicts.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tegula::detail {

void Verdicts::add(const VerdictList& more, bool lasting) {
  if (more.empty()) return;
  const std::lock_guard lock(mutex_);
  VerdictList& list = lasting ? lasting_ : pending_;
  for (const auto& verdict : more) {
    if (std::ranges::count(list, verdict) == 0) list.push_back(verdict);
  }
  any_ = true;
}

VerdictList Verdicts::due() const {
  if (empty()) return {};
  const std::lock_guard lock(mutex_);
  VerdictList all = pending_;
  all.insert(all.end(), lasting_.begin(), lasting_.end());
  return all;
}

void Verdicts::raise(const VerdictList& heard) {
  forget(heard);
  raise_first(heard);
}

void Verdicts::forget(const VerdictList& heard) {
  if (heard.empty()) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(pending_, [&](const auto& verdict) { return std::ranges::count(heard, verdict) != 0; });
  any_ = !pending_.empty() || !lasting_.empty();
}

void raise_first(const VerdictList& verdicts) {
  std::string first;
  for (const auto& verdict : verdicts) {
    std::string fault = verdict->take_fault();
    if (first.empty()) first = std::move(fault);
  }
  if (!first.empty()) fail(ErrorKind::Check, "{}", first);
}

}  // namespace tegula::detail
