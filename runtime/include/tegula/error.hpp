// The one exception that Tegula throws.
#pragma once
#include <stdexcept>
#include <string>
#include <tegula/detail/alias.hpp>

namespace tegula {

enum class ErrorKind {
  InvalidArgument,  ///< A wrong call: a value, a grid, a name, an option.
  File,             ///< A file is missing, unreadable, damaged or stale.
  Compile,          ///< The kernel did not compile.
  Launch,           ///< The device refused a launch or another request. The stream stays usable.
  Check,            ///< Checked mode found a fault. The stream stays usable.
  Fault,            ///< Earlier work failed on the device, and its context is lost.
  OutOfMemory,      ///< Host or device memory ran out.
  Unavailable,      ///< No driver, GPU or compiler, or versions that do not match; a forked child.
  Frozen,           ///< A compile was needed after `freeze()`.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace tegula
