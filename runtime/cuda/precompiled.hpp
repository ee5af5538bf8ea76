// NVRTC's precompiled headers. Parsing the language is about a quarter of a small kernel's compile.
#pragma once
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace tegula::detail {

/// One compile's use of a precompiled header. They share one heap in NVRTC, so only one compile at
/// a time gets any; the others go without, and run in parallel.
class PrecompiledHeader {
 public:
  PrecompiledHeader(std::string_view source, const std::vector<std::string>& flags);

  /// Empty if this compile is to go without.
  [[nodiscard]] const std::string& flag() const { return flag_; }
  /// Called if the compile made the header that the flag asked for.
  void keep();

 private:
  std::unique_lock<std::mutex> lock_;
  std::optional<TemporaryFolder> folder_;
  std::string flag_;
  std::string prefix_;
  std::size_t slot_ = 0;
};

}  // namespace tegula::detail
