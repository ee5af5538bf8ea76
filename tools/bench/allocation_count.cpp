// Replaces the command's `operator new` with one that counts. The other forms call these.
#include <cstdlib>
#include <new>

#include "bench/host_timing.hpp"

namespace {
thread_local std::size_t allocations = 0;
}

std::size_t tegula::bench::allocations_so_far() { return allocations; }

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size > 0 ? size : 1)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
