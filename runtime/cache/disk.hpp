// Compiled variants on disk, one file each. Any failure is a miss.
#pragma once
#include <optional>
#include <string>
#include <tegula/code.hpp>

namespace tegula::detail {

std::optional<Code> read_cached(const std::string& key);
void write_cached(const std::string& key, const Code& code);

}  // namespace tegula::detail
