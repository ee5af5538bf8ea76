// Writes included files out in place, so that one text is all that a compile, a cache key or an embedding needs.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tegula::detail {

inline constexpr std::size_t kTextLimit = std::size_t{16} << 20;

struct Flattened {
  std::string text;
  std::vector<std::string> files;    // The included ones.
  std::vector<std::string> missing;  // A message for each include that must fail. The text has an #error there.
};

/// Includes of the language stay as they are.
Flattened flatten(std::string_view text, const std::string& name, const std::vector<std::string>& include_folders);

/// A `#line` that any compiler and ptxas take, whatever the name holds.
std::string line_directive(int line, std::string_view name);

}  // namespace tegula::detail
