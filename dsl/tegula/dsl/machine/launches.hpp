// Programmatic dependent launch. The host starts early only code that is for sm_90 or later.
#pragma once

#include "../config.hpp"

namespace tegula::detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
inline void await_launch() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
inline void release_launch() { asm volatile("griddepcontrol.launch_dependents;"); }
#else
inline void await_launch() {}
inline void release_launch() {}
#endif

}  // namespace tegula::detail
