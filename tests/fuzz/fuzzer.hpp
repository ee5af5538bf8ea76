// Each fuzzer defines `fuzz`. Any input may be refused with the project's own errors; nothing else may happen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <tegula/error.hpp>

#include "input/input_error.hpp"

void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const tegula::Error&) {
  } catch (const tegula::tools::InputError&) {
  }
  return 0;
}
