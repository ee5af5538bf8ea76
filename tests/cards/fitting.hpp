// Whether kernels compile for a card, keep to its limits and do not spill, found with no GPU.
#pragma once
#include <string>
#include <vector>

#include "launch/notes.hpp"

namespace tegula::test {

inline constexpr std::size_t kTurnsACard = 5;

/// One kernel on one card. A sweep passes over what the card cannot hold, so one good configuration is enough.
struct Fitting {
  std::string name;
  int architecture;
  std::vector<detail::NotedVariant> configurations;
};

/// The cards for the kernel that has this turn. With TEGULA_TEST_EVERY_CARD they are all six. That would take CI too
/// long, so otherwise every fifth kernel gets one, each in turn.
std::vector<int> cards_for_turn(std::size_t turn);

/// Compiles in parallel, and says what is wrong with each kernel that has no good configuration.
std::vector<std::string> misfits_among(const std::vector<Fitting>& fittings);

}  // namespace tegula::test
