// Tunes the library's own choices for a device.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <functional>
#include <string>
#include <tegula/device.hpp>
#include <tegula/sweep.hpp>
#include <vector>

namespace tegula {

struct LibraryTuningOptions {
  std::vector<std::string> functions = {};  ///< Such as "softmax". Left empty: all that can be tuned.
  /// Told of each finished sweep. The subject is like "softmax bf16 4096".
  std::function<void(const std::string& subject, const Sweep& sweep)> report = {};
};

/// Checks and times tilings for each function, element size and row length, and adds the winners to a tuning file.
/// The library uses them in a process whose TEGULA_LIBRARY_TUNING names that file.
void tune_library(Device device, const std::string& file, const LibraryTuningOptions& options = {});

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
