// The language's types in a compiler's message, as a user thinks of them.
#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace tegula::detail {

/// "Held<float, Shape<64, 128>, 417736429568ULL>" becomes "64x128 tile of float". Namespaces have been dropped.
std::string with_plain_tiles(std::string_view message);

/// The different shapes of tiles that a line names, such as "64x128".
std::vector<std::string> shapes_in(std::string_view line);

}  // namespace tegula::detail
