#include <algorithm>

#include "compile/diagnostics.hpp"
#include "fuzzer.hpp"
#include "report/warnings.hpp"

using namespace tegula::detail;

void fuzz(std::string_view input) {
  static const Text text("#line 1 \"k.tg.hpp\"\ninline void k(float* x) {\n  *x = y;\n}\n");
  const std::string folded = fold_log(input, text);
  require(folded.size() <= 6000 && std::count(folded.begin(), folded.end(), '\n') < 40);
  explain_warnings(input, {});
}
