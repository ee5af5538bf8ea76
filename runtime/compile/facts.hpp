// What a variant may assume about a launch.
#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tegula/argument.hpp>
#include <vector>

namespace tegula::detail {

/// A tensor is `Aligned` if its rows also end on 16 bytes, and `AlignedRows` if they only start there.
enum class Fact : std::uint64_t { Unknown = 0, Aligned = 1, One = 2, AlignedRows = One };

/// Two bits for each of the first parameters, and one for a grid whose long axis is not x.
struct Facts {
  static constexpr std::size_t kParameters = 31;
  static constexpr std::uint64_t kAnyGrid = std::uint64_t{1} << 63;

  std::uint64_t bits = 0;

  [[nodiscard]] Fact of(std::size_t index) const {
    return index < kParameters ? static_cast<Fact>(bits >> 2 * index & 3) : Fact::Unknown;
  }
  void add(std::size_t index, Fact fact) {
    if (index < kParameters) bits |= static_cast<std::uint64_t>(fact) << 2 * index;
  }
  [[nodiscard]] bool any_grid() const { return (bits & kAnyGrid) != 0; }

  /// Whether a variant that assumes these facts is right for a launch that has those.
  [[nodiscard]] bool covers(Facts launch) const {
    return (bits & ~launch.bits & ~kAnyGrid) == 0 && (any_grid() || !launch.any_grid());
  }

  /// Of two variants that cover a launch, the stronger is likely the faster.
  [[nodiscard]] int strength() const { return std::popcount(bits ^ kAnyGrid); }

  /// Whether something is known of each parameter that can have a fact.
  [[nodiscard]] bool know_all(std::string_view categories) const;

  /// Without the facts that the entry point ignores, now that the types are known.
  [[nodiscard]] Facts applied_to(const std::vector<Parameter>& parameters) const;
  /// Such as "x aligned, n = 1".
  [[nodiscard]] std::string describe(const std::vector<std::string>& names, std::string_view categories) const;

  /// `Aligned` for each parameter whose category is among `wanted`.
  static Facts aligned(std::string_view categories, std::string_view wanted = "pit");

  bool operator==(const Facts&) const = default;
};

/// For each parameter: 'p' a pointer, 'i' an integer, 't' a tensor, else '-'.
std::string categories_of(const std::vector<Parameter>& parameters);

}  // namespace tegula::detail
