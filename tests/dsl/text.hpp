// Writing kernels as text.
#pragma once
#include <string>
#include <tegula/element_type.hpp>
#include <vector>

namespace tegula::test {

inline std::string spelled(const std::string& words) { return words; }
inline std::string spelled(long number) { return std::to_string(number); }
inline std::string spelled(ElementType type) { return std::string(name_of(type)); }
inline std::string spelled(const std::vector<int>& list) {
  std::string words;
  for (const int number : list) words += (words.empty() ? "" : ", ") + std::to_string(number);
  return words;
}

/// The parts, one after another.
template <class... Parts>
std::string text(const Parts&... parts) {
  return (std::string() + ... + spelled(parts));
}

inline const std::string kKernelHeading = "#include <tegula/dsl.hpp>\nusing namespace tg;\n";

}  // namespace tegula::test
