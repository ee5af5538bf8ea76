// Which of the machine's NVRTC libraries to use.
#pragma once
#include <string>

namespace tegula::detail {

inline constexpr int kOldestNvrtc = 12040;

struct NvrtcChoice {
  std::string path;
  std::string reason;  ///< For `tegula info`: why this one, and why not the others.
};

/// Loads none, because a process whose kernels are all cached never needs to. Throws if none will do.
NvrtcChoice choose_nvrtc();

}  // namespace tegula::detail
