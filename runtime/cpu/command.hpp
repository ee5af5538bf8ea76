// Runs another program, with no shell.
#pragma once
#include <chrono>
#include <string>
#include <vector>

namespace tegula::detail {

struct Outcome {
  std::string output;   // Standard output and error, cut off after a few megabytes.
  bool failed = false;  // Also false where the host program has taken the exit status, as by ignoring SIGCHLD.
  bool timed_out = false;
};

/// `words[0]` is a path. `settings` are "NAME=value", and override this process's environment.
Outcome run_command(const std::vector<std::string>& words, const std::vector<std::string>& settings,
                    std::chrono::seconds limit);

/// The path of an executable named as a shell would take it; empty if there is none.
std::string find_program(const std::string& name);

}  // namespace tegula::detail
