// The threads that run the CPU's programs.
#pragma once
#include <functional>

namespace tegula::detail {

/// Calls `body(first, end)` over ranges that cover 0 to `count`, on threads with large stacks, and waits for them all.
/// A free thread always takes the next range, so a program may wait for one that has started.
void run_on_pool(unsigned count, const std::function<void(unsigned, unsigned)>& body);

}  // namespace tegula::detail
