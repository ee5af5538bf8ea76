#include "base/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/format.hpp"

namespace tegula::detail {

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.empty() ? "" : bytes.data(), bytes.size());
  return text_of("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tegula::detail
