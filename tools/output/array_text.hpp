#pragma once

#include <string>

#include "input/npy.hpp"
#include "output/json.hpp"

namespace tegula::tools {

/// Every element, in nested brackets with a row a line. Each number reads back as the same value.
std::string to_text(const NpyArray& array, std::size_t indent);

/// The type, the shape and the values in C order.
Json to_json(const NpyArray& array);

}  // namespace tegula::tools
