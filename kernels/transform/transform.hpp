// For the library's own element-wise functions, which check their arguments and choose their tiles themselves.
#pragma once
#include <initializer_list>
#include <tegula/kernels/transform.hpp>

#include "common/plan.hpp"

namespace tegula::detail::untyped {

/// out[i] = f(inputs...) for the first `n` elements. An input is an array or a number.
void transform_run(const Plan& plan, const Lambda& f, std::int64_t n, const Argument& out,
                   std::initializer_list<Argument> inputs);

}  // namespace tegula::detail::untyped
