// The disk cache of compiled kernels, and control over compiling.
#pragma once
#include <cstddef>
#include <string>
#include <tegula/detail/alias.hpp>

namespace tegula {

struct CacheInfo {
  std::string folder;   ///< Empty if there is none.
  std::string problem;  ///< Why the cache is not in use; empty if it is.
  std::size_t entries = 0;
  std::size_t bytes = 0;
  std::size_t limit_bytes = 0;
};

CacheInfo cache_info();

/// Removes the cache's entries, and no other file. Gives how many there were.
std::size_t clear_cache();

/// Variants that this process has compiled, and that it has read from the disk cache.
struct CompileCounts {
  std::size_t compiled = 0;
  std::size_t cached = 0;
};

CompileCounts compile_counts();

/// While frozen, whatever would start a compiler throws an error that names the missing variant.
void freeze(bool frozen = true);

}  // namespace tegula
