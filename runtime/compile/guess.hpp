// Most small kernels are of aligned vectors alone, and a trace would add half to their compile. So such a plan is first
// guessed from the kernel's words, and kept only if the code shows that a trace would have led to the same.
#pragma once
#include <optional>
#include <tegula/plan.hpp>

#include "compile/generate.hpp"
#include "ptx/ptx.hpp"

namespace tegula::detail {

std::optional<Plan> guess_plan(const Build& build);
bool bears_out_guess(const Ptx& ptx, const Build& build);

}  // namespace tegula::detail
