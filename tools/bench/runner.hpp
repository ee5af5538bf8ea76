// Runs cases in worker processes. The calling process must not have used Tegula, or its children could not.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/case.hpp"

namespace tegula::bench {

struct DeviceFacts {
  std::string name;
  bool is_cuda = false;
};

/// Of the default device. An `InputError` if there is none.
DeviceFacts ask_about_device();

struct RunOptions {
  bool small = false;
  bool sweep = false;
  double case_seconds = 120;
};

struct Outcome {
  std::vector<Result> results;
  std::string error;  ///< Empty if the case passed.
};

/// Tells each case's outcome as it comes. After a failure, the rest go on in a new process.
void run_cases(const std::vector<Case>& cases, const RunOptions& options,
               const std::function<void(const Case&, const Outcome&)>& on_outcome);

}  // namespace tegula::bench
