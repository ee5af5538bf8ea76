// Turns a compiler's log into a screenful that starts with the user's line.
#pragma once
#include <string>
#include <string_view>

#include "text/text.hpp"

namespace tegula::detail {

inline constexpr std::string_view kNarrowedNumber =
    "the tile's type cannot hold every value of the number. Make the tile wider, or ask for the narrowing "
    "with cast<T>(value)";

/// Reads the logs of NVRTC, g++ and clang. The result has under 36 lines and 5000 characters.
std::string fold_log(std::string_view log, const Text& text);

/// "file:line: error: message", and below it the user's line.
std::string error_at(const FileLine& place, std::string_view message, const Text& text);

inline constexpr std::string_view kAccessInMap =
    "memory is accessed inside `map` other than by a `load` of one element through a pointer to const";
inline constexpr std::string_view kAccessInMapRemedy =
    "Read with load(p + k), declare `p` const, and return what is to be stored. An array that the function reads "
    "cannot be updated in place: write to a second one.";

}  // namespace tegula::detail
