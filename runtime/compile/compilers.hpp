// The two compilers. cuda/ and cpu/ implement them.
#pragma once
#include <string>
#include <tegula/code.hpp>
#include <tegula/device.hpp>

#include "compile/generate.hpp"

namespace tegula::detail {

/// An identity changes when the compiler's output might. Finding it does not load or start the compiler.
std::string gpu_compiler_identity();
std::string host_compiler_identity();

/// Whether NVRTC can be loaded.
bool has_gpu_compiler();

/// Each fills in the architecture, source, log, and PTX or binary. False means that the kernel did not compile.
bool compile_for_gpu(const Build& build, Code& code);
bool compile_for_host(const Build& build, Code& code);

/// Whether the build's warps may trade registers by `setmaxnreg`, which ties its code to one family of cards.
bool can_trade_registers(const Build& build);

/// Fills in the architecture, log and binary from the PTX.
bool assemble_for_gpu(const Build& build, Code& code);

void describe_cuda_tools(Toolchain& tools);
std::string host_compiler_path();
/// A digest of what code for this CPU may rely on.
const std::string& processor_features();
/// With its model, since tuning files tell devices apart by name.
std::string processor_name();

}  // namespace tegula::detail
