// TEGULA_RECORD: a file of the variants that a run used, each with its whole text, for a bundle to be built from.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "compile/instance.hpp"

namespace tegula::detail {

struct RecordedUse {
  Instance instance;
  Facts facts;
  std::vector<int> architectures;  // On which the library launches it, where 0 is the CPU. A user's kernel has none.
};

/// Whether TEGULA_RECORD is set, as `record_uses` needs.
bool is_being_recorded();
void record_uses(const std::vector<RecordedUse>& uses);

bool is_recording(std::string_view bytes);
std::vector<RecordedUse> read_recording(std::string_view bytes, const std::string& name);

}  // namespace tegula::detail
