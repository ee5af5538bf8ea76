#include "compile/facts.hpp"

#include <bit>

#include "base/format.hpp"

namespace tegula::detail {

std::string categories_of(const std::vector<Parameter>& parameters) {
  std::string categories;
  for (const Parameter& parameter : parameters) {
    if (parameter.kind == ParameterKind::Pointer || parameter.kind == ParameterKind::Tensor) {
      categories += parameter.kind == ParameterKind::Pointer ? 'p' : 't';
    } else {
      categories += parameter.element >= ElementType::I8 && parameter.element <= ElementType::U64 ? 'i' : '-';
    }
  }
  return categories;
}

Facts Facts::aligned(std::string_view categories, std::string_view wanted) {
  Facts facts;
  for (std::size_t i = 0; i < categories.size(); ++i) {
    if (wanted.find(categories[i]) != std::string_view::npos) facts.add(i, Fact::Aligned);
  }
  return facts;
}

bool Facts::know_all(std::string_view categories) const {
  for (std::size_t i = 0; i < categories.size(); ++i) {
    if (categories[i] != '-' && of(i) == Fact::Unknown) return false;
  }
  return true;
}

Facts Facts::applied_to(const std::vector<Parameter>& parameters) const {
  Facts applied = *this;
  applied.keep_those_in(aligned(categories_of(parameters)));
  return applied;
}

bool Facts::covers(const Facts& launch) const {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if ((words[i] & ~launch.words[i]) != 0) return false;
  }
  return (any_grid || !launch.any_grid) && (overlaps || !launch.overlaps);
}

int Facts::strength() const {
  int count = static_cast<int>(!any_grid) + static_cast<int>(!overlaps);
  for (const std::uint64_t word : words) count += std::popcount(word);
  return count;
}

std::string Facts::key() const {
  std::string text = text_of("{}{}", any_grid ? "any" : "", overlaps ? "+" : "");
  for (const std::uint64_t word : words) text += text_of("/{:x}", word);
  return text;
}

std::string Facts::describe(const std::vector<std::string>& names, std::string_view categories) const {
  std::vector<std::string> aligned_names;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (of(i) == Fact::Aligned) aligned_names.push_back(names[i]);
    if (of(i) == Fact::One) parts.push_back(names[i] + (categories[i] == 't' ? " has aligned rows" : " = 1"));
  }
  parts.insert(parts.begin(), (aligned_names.empty() ? "nothing" : joined(aligned_names)) + " aligned");
  if (any_grid) parts.emplace_back("any grid");
  if (overlaps) parts.emplace_back("any overlap");
  return joined(parts, "; ");
}

}  // namespace tegula::detail
