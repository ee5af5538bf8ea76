// What a kernel is compiled for.
#pragma once
#include <string>
#include <string_view>

namespace tegula::detail {

inline constexpr int kOldestArchitecture = 80;

enum class TargetKind { Cpu, Gpu, Simulator };

struct Target {
  TargetKind kind = TargetKind::Cpu;
  int architecture = 0;
  bool ptx_only = false;  // For the driver to compile, on this architecture or any later one.

  /// "cpu", "sm_NN" or "compute_NN".
  static Target parse(std::string_view name);
  [[nodiscard]] std::string name() const;
};

}  // namespace tegula::detail
