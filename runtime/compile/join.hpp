// Makes one kernel of the PTX of a consumer and of its producer.
#pragma once
#include <string>
#include <string_view>

#include "compile/fit.hpp"
#include "ptx/ptx.hpp"

namespace tegula::detail {

struct RoleCode {
  std::string_view text;
  const Ptx& ptx;
  int scratch_bytes;
};

/// The arena holds the consumer's scratch, the producer's, the rings, and their signals.
int bytes_before_rings(const RoleCode& consumer, const RoleCode& producer);

/// The consumer's warps come first.
std::string join_roles(std::string_view entry, const RoleCode& consumer, const RoleCode& producer, const Plan& plan,
                       const Fit& fit, int cluster);

/// CUDA source whose machine code is that of a PTX module. NVRTC has an assembler, but takes no PTX.
std::string assembly_source(std::string_view ptx);

}  // namespace tegula::detail
