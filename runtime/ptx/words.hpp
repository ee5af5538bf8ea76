// Taking apart the line-based texts that compilers write.
#pragma once

#include <algorithm>
#include <charconv>
#include <string_view>
#include <vector>

namespace tegula::detail {

inline std::vector<std::string_view> words_of(std::string_view line) {
  constexpr std::string_view kSeparators = " \t\r,;";
  std::vector<std::string_view> words;
  for (std::size_t at = line.find_first_not_of(kSeparators); at != std::string_view::npos;) {
    words.push_back(line.substr(at, line.find_first_of(kSeparators, at) - at));
    at = line.find_first_not_of(kSeparators, at + words.back().size());
  }
  return words;
}

/// The word as a number, or 0 if there is no such word or it is not a count.
inline int count_at(const std::vector<std::string_view>& words, std::size_t index) {
  int value = 0;
  if (index < words.size()) std::from_chars(words[index].data(), words[index].data() + words[index].size(), value);
  return std::max(value, 0);
}

/// What lies between a line's first and last double quote.
inline std::string_view quoted_in(std::string_view line) {
  const std::size_t open = line.find('"');
  const std::size_t close = line.rfind('"');
  return open < close ? line.substr(open + 1, close - open - 1) : std::string_view();
}

}  // namespace tegula::detail
