# Each public header compiles alone, and all of them compile in a .cu file.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

set(flags -std=c++20 "-I${SOURCE}/dsl" "-I${SOURCE}/runtime/include" "-I${SOURCE}/kernels/include")
file(GLOB headers "${SOURCE}/runtime/include/tegula/*.hpp" "${SOURCE}/kernels/include/tegula/*.hpp")
set(includes "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n")
foreach(header IN LISTS headers)
  file(WRITE "${WORK}/alone.cpp" "#include \"${header}\"\n")
  run("${CXX}" ${flags} -Wall -Wextra -Werror -fsyntax-only alone.cpp)
  string(APPEND includes "#include \"${header}\"\n")
endforeach()

# The macros of a CUDA program neither break our headers nor are lost.
file(WRITE "${WORK}/macros.cpp" "#define N 16
#define BLOCK 256
#define T float
#define max(a, b) ((a) > (b) ? (a) : (b))
#include <tegula/dsl.hpp>
#include <tegula/kernels.hpp>
#include <tegula/report.hpp>
#include <tegula/tuner.hpp>
inline void fill(T* x) { tg::store(x + tg::arange<0, BLOCK>(), max(N, 1)); }
TG_KERNEL(Fill, fill);
void use(const tg::Stream& stream, T* x) { Fill<>()(stream, 1, x); }
")
run("${CXX}" ${flags} -Wall -Wextra -Werror -fsyntax-only macros.cpp)

if(NVCC)
  file(WRITE "${WORK}/all.cu" "${includes}#include \"${consumer}/whole_api.cpp\"
__global__ void their_own(__half* x) { x[threadIdx.x] = max(1.0F, exp(2.0F)); }
void both(const tg::Stream& stream, __half* x) {
  their_own<<<1, 32, 0, stream.native()>>>(x);
  app::Scale<tg::f16>()(stream, 1, x, 2, 32);
}
")
  run("${NVCC}" ${flags} -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -Xcicc -O0 -c all.cu)
endif()
file(REMOVE_RECURSE "${WORK}")
