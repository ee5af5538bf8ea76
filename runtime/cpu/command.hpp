// Runs another program, with no shell.
#pragma once
#include <sys/types.h>

#include <array>
#include <chrono>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace tegula::detail {

struct Outcome {
  std::string output;   // Standard output and error, cut off after a few megabytes.
  bool failed = false;  // Also false where the host program has taken the exit status, as by ignoring SIGCHLD.
  bool timed_out = false;
};

/// A process that outlives this one, however that ends, to stop a command and remove its folder. A signal handler
/// could do it too, but those are the program's. Where there is no /bin/sh, it does nothing.
class Janitor {
 public:
  explicit Janitor(const std::string& folder);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

  /// The process group to stop; 0 for none.
  void watch(pid_t group) const;

 private:
  Janitor(const std::string& folder, std::array<int, 2> pipe);

  Descriptor hears_, told_;  // Both ends stay open, so that a write never raises SIGPIPE.
  pid_t process_ = 0;
};

/// `words[0]` is a path. `settings` are "NAME=value", and override this process's environment.
Outcome run_command(const std::vector<std::string>& words, const std::vector<std::string>& settings,
                    std::chrono::seconds limit, const Janitor* janitor = nullptr);

/// The path of an executable named as a shell would take it; empty if there is none.
std::string find_program(const std::string& name);

}  // namespace tegula::detail
