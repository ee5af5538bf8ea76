// TEGULA_RECORD: a file of the variants that a run used, each with its whole text, for a bundle to be built from.
#pragma once
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compile/instance.hpp"

namespace tegula::detail {

/// Does nothing unless TEGULA_RECORD is set.
void record_use(const Instance& instance, Facts facts);

bool is_recording(std::string_view bytes);
std::vector<std::pair<Instance, Facts>> read_recording(std::string_view bytes, const std::string& name);

}  // namespace tegula::detail
