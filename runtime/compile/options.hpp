// A kernel's options: their limits, and their spelling in files and commands.
#pragma once
#include <string>
#include <string_view>
#include <tegula/options.hpp>

namespace tegula::detail {

/// Refuses what is out of range, and adds what the settings ask for.
Options checked_options(Options options);

/// The options that are set, such as "warps=8 tf32=1".
std::string options_text(const Options& options);
/// From one word of such a text.
void set_option(Options& options, std::string_view setting);

}  // namespace tegula::detail
