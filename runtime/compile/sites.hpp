// The one way to name a place in a kernel: each call of `load`, `store`, `fetch`, `pipeline`, `dot`, `zeros` or `full`
// in its text has a number, which is written into the call's template arguments. NVRTC has no `__COUNTER__`, and a
// default template argument gives the place of the declaration.
#pragma once
#include <string>
#include <vector>

#include "text/text.hpp"

namespace tegula::detail {

struct Sites {
  explicit Sites(const Text& kernel_text);

  std::string text;              // With the numbers, on the same lines.
  std::vector<FileLine> places;  // From site 0, which stands for any call that has no number.
};

}  // namespace tegula::detail
