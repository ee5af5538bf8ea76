// Saving a failed launch, so that `tegula run` can repeat it on the CPU under gdb.
#pragma once
#include <cstddef>
#include <string>
#include <vector>

#include "check/launch.hpp"

namespace tegula::detail {

class Replay {
 public:
  /// If TEGULA_CHECK_SAVE names a folder, copies the arguments as they are before the launch.
  explicit Replay(const LaunchToCheck& launch);

  /// Writes the files. Gives a line for the error's message, or nothing if no folder was named. Does not throw.
  [[nodiscard]] std::string save() const;

 private:
  [[nodiscard]] std::string write_files() const;

  const LaunchToCheck& launch_;
  std::string folder_;
  std::string obstacle_;
  std::vector<std::vector<std::byte>> contents_;  // One for each argument.
};

}  // namespace tegula::detail
