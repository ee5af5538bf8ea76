// The headers of dsl/, as the build embedded them.
#pragma once
#include <span>
#include <string_view>

namespace tegula::detail {

struct Header {
  const char* name;  // Such as "tegula/dsl.hpp".
  const char* text;
};

std::span<const Header> language_headers();
std::string_view language_digest();

}  // namespace tegula::detail
