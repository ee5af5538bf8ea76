// Loads a shared object from memory.
#pragma once
#include <string>
#include <tegula/code.hpp>

namespace tegula::detail {

/// Runs programs `first` to `end` of `grid`.
using HostEntry = void (*)(void* const* arguments, const unsigned* grid, unsigned first, unsigned end);

HostEntry load_host_module(const Code& code, const std::string& name);

}  // namespace tegula::detail
