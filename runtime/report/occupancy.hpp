#pragma once

#include <optional>
#include <tegula/report.hpp>

namespace tegula::detail {

/// For a compute capability such as 90; nothing for one whose multiprocessor is not known here.
std::optional<Occupancy> occupancy_on(int capability, const Resources& resources);

}  // namespace tegula::detail
