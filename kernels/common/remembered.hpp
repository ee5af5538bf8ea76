#pragma once
#include <array>
#include <optional>
#include <utility>

namespace tegula::detail::untyped {

/// choose(), or what it gave for an equal key in one of this thread's recent calls from the same place. The cost model
/// takes longer than a launch, and a program repeats a few shapes.
template <class Key, class Choose>
auto remembered(const Key& key, const Choose& choose) {
  thread_local std::array<std::optional<std::pair<Key, decltype(choose())>>, 32> recent;
  thread_local std::size_t oldest = 0;
  for (const auto& each : recent) {
    if (each && each->first == key) return each->second;
  }
  auto choice = choose();
  recent[oldest++ % recent.size()].emplace(key, choice);
  return choice;
}

}  // namespace tegula::detail::untyped
