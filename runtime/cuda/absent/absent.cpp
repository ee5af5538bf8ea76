// Stands in for cuda/ in a build without the CUDA Toolkit.
#include "base/format.hpp"
#include "compile/compilers.hpp"
#include "device/backend.hpp"

namespace tegula::detail {
namespace {

constexpr const char* kProblem = "Tegula was built without CUDA. Install the CUDA Toolkit and build it again.";

[[noreturn]] void refuse() { throw Error(ErrorKind::Unavailable, kProblem); }

}  // namespace

int cuda_device_count() { return 0; }
bool cuda_is_expected() { return false; }
Backend& cuda_backend(int /*index*/) { refuse(); }
std::shared_ptr<Queue> borrow_cuda_queue(CUstream_st* /*handle*/) { refuse(); }
std::string gpu_compiler_identity() { refuse(); }
bool has_gpu_compiler() { return false; }
bool compile_for_gpu(const Build& /*build*/, Code& /*code*/) { refuse(); }
bool can_trade_registers(const Build& /*build*/) { refuse(); }
bool assemble_for_gpu(const Build& /*build*/, Code& /*code*/) { refuse(); }
void describe_cuda_tools(Toolchain& tools) { tools.driver_problem = tools.nvrtc_problem = kProblem; }

}  // namespace tegula::detail
