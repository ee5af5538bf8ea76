// What a variant may assume about a launch.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tegula/argument.hpp>
#include <vector>

namespace tegula::detail {

inline constexpr std::size_t kMaxParameters = 256;

/// A tensor is `Aligned` if its rows also end on 16 bytes, and `AlignedRows` if they only start there.
enum class Fact : std::uint64_t { Unknown = 0, Aligned = 1, One = 2, AlignedRows = One };

struct Facts {
  static constexpr std::size_t kInAWord = 32;

  std::array<std::uint64_t, kMaxParameters / kInAWord> words = {};  // Two bits for each parameter.
  bool any_grid = false;                                            // The grid's long axis may not be x.
  bool overlaps = false;  // An input may overlap an output, so no load runs ahead.

  [[nodiscard]] Fact of(std::size_t index) const {
    return static_cast<Fact>(words[index / kInAWord] >> index % kInAWord * 2 & 3);
  }
  void add(std::size_t index, Fact fact) {
    words[index / kInAWord] |= static_cast<std::uint64_t>(fact) << index % kInAWord * 2;
  }

  /// Whether a variant that assumes these facts is right for a launch that has those.
  [[nodiscard]] bool covers(const Facts& launch) const;
  /// Of two variants that cover a launch, the stronger is likely the faster.
  [[nodiscard]] int strength() const;

  /// Whether something is known of each parameter that can have a fact.
  [[nodiscard]] bool know_all(std::string_view categories) const;

  /// Only the facts about the parameters that `aligned` has one for.
  void keep_those_in(const Facts& aligned) {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] &= aligned.words[i] * 3;
  }
  /// Without the facts that the entry point ignores, now that the types are known.
  [[nodiscard]] Facts applied_to(const std::vector<Parameter>& parameters) const;
  /// Such as "x aligned, n = 1".
  [[nodiscard]] std::string describe(const std::vector<std::string>& names, std::string_view categories) const;
  /// Equal only for equal facts.
  [[nodiscard]] std::string key() const;

  /// `Aligned` for each parameter whose category is among `wanted`.
  static Facts aligned(std::string_view categories, std::string_view wanted = "pit");

  bool operator==(const Facts&) const = default;
};

/// For each parameter: 'p' a pointer, 'i' an integer, 't' a tensor, else '-'.
std::string categories_of(const std::vector<Parameter>& parameters);

}  // namespace tegula::detail
