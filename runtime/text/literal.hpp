// Bytes as C++ source.
#pragma once
#include <string>
#include <string_view>

namespace tegula::detail {

/// Adjacent string literals, in plain ASCII, that hold exactly these bytes.
std::string string_literal(std::string_view bytes);

}  // namespace tegula::detail
