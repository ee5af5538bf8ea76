// Checksums and cache keys.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>

namespace tegula::detail {

inline constexpr std::size_t kDigestLength = 32;

/// 128 bits of XXH3, in hexadecimal.
std::string digest_of(std::string_view bytes);

}  // namespace tegula::detail
