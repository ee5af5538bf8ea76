// A kernel's whole text, and what was read from it.
#pragma once
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "text/declarations.hpp"

namespace tegula::detail {

struct Text {
  explicit Text(std::string flattened, std::vector<std::string> read_from = {});
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;
  ~Text() = default;

  /// Null if there is no function of exactly this qualified name.
  [[nodiscard]] const Declaration* find(std::string_view name) const;
  /// The line as the user wrote it; empty if the place is not in this text.
  [[nodiscard]] std::string_view line_at(const FileLine& place) const;

  std::string text;
  std::vector<std::string> files;
  std::set<std::string, std::less<>> line_names;  // The files as `#line` names them.
  std::set<std::string_view> words;
  Declarations declarations;
  std::string digest;        // The same wherever the files lie.
  std::string exact_digest;  // Covers their paths too.
};

}  // namespace tegula::detail
