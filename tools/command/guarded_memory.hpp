// On the CPU a kernel runs inside this process, so its wild access must become a message and exit status 1.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace tegula::tools {

/// From now on a crash is reported as the kernel's.
void blame_crashes_on(const std::string& kernel);

/// Zeroed host memory that ends where an inaccessible page begins. A crash beside it is reported with `name`.
class GuardedMemory {
 public:
  GuardedMemory(const std::string& name, std::size_t size);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  friend struct CrashReport;

  std::string message_;
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

}  // namespace tegula::tools
