// A kernel that a test writes as text.
#pragma once
#include <string>
#include <tegula/tegula.hpp>

#include "dsl/text.hpp"
#include "kernels/arrays.hpp"

namespace tegula::test {

/// The function `k` of this source, whose first line is line 1 of written.tg.hpp.
inline DynamicKernel written(const std::string& source, const Options& options = {}) {
  return {Source::string(kKernelHeading + "#line 1\n" + source, "written.tg.hpp"), "k", {}, options};
}

}  // namespace tegula::test
