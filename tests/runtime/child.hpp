// Runs one test case of this program in a process of its own. Such cases are named "child: ...", and skipped otherwise.
#pragma once
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "base/files.hpp"
#include "cpu/command.hpp"

#define CHILD_CASE(name) TEST_CASE("child: " name* doctest::skip())

namespace tegula::test {

inline detail::Outcome start_child(const std::string& name, const std::vector<std::string>& settings = {},
                                   std::chrono::seconds limit = std::chrono::seconds(120)) {
  return detail::run_command({detail::real_path("/proc/self/exe"), "--no-skip", "--test-case=child: " + name}, settings,
                             limit);
}

/// Gives the output of a child that must succeed.
inline std::string run_child(const std::string& name, const std::vector<std::string>& settings = {}) {
  const detail::Outcome outcome = start_child(name, settings);
  CHECK_MESSAGE(!outcome.failed, outcome.output);
  CHECK_MESSAGE(outcome.output.find(" 0 passed") == std::string::npos, outcome.output);
  return outcome.output;
}

}  // namespace tegula::test
