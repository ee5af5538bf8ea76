#include "report/warnings.hpp"

#include <algorithm>
#include <string>

#include "base/format.hpp"
#include "ptx/words.hpp"

namespace tegula::detail {
namespace {

struct Explanation {
  std::string_view phrase;
  std::string_view advice;
};

// The first that matches is given.
constexpr Explanation kExplanations[] = {
    {"insufficient register resources",
     "Each matrix instruction waits for the last, for want of registers. Use more warps or a smaller accumulator."},
    {"accumulator registers",
     "Each matrix instruction waits for the last, because other code touches the accumulator between products. Move "
     "that work out of the loop of `dot`s."},
    {"function call",
     "Each matrix instruction waits for the last, because the kernel calls a function that is not inlined, as `print` "
     "does. Remove the call."},
    {"wgmma",
     "Matrix instructions do not overlap as they could. Keep the loop of `dot`s free of branches and other work."},
    {"minnctapersm", "That many programs cannot fit on a multiprocessor. Lower `programs_per_multiprocessor`."},
    {"Stack size", "The kernel recurses, so its stack may overflow. Use a loop."},
    {"", "ptxas has not said more. The SASS shows what it made of the code."},
};

bool mentions(std::string_view line, std::string_view phrase) { return line.find(phrase) != std::string_view::npos; }

}  // namespace

std::vector<Warning> explain_warnings(std::string_view log, const Resources& resources) {
  std::vector<Warning> warnings;
  for (std::string_view line : split_text(log, '\n')) {
    if (!line.starts_with("ptxas warning") && !(line.starts_with("ptxas") && mentions(line, "(C75"))) continue;
    line = line.substr(0, std::min(line.find(" in the function '"), line.find(" in function '")));
    const std::string message = "ptxas: " + std::string(trimmed(line.substr(line.find(':') + 1)));
    if (!warnings.empty() && warnings.back().message == message) continue;
    const auto* explanation = std::find_if(std::begin(kExplanations), std::end(kExplanations),
                                           [&](const Explanation& known) { return mentions(line, known.phrase); });
    warnings.push_back({message, std::string(explanation->advice)});
  }
  if (resources.spill_bytes > 0) {
    warnings.push_back({text_of("{} bytes of each thread's registers spill to memory", resources.spill_bytes),
                        "Use more warps or a smaller tile."});
  } else if (resources.stack_bytes > 0) {
    warnings.push_back({text_of("each thread has {} bytes of stack, which lie in memory", resources.stack_bytes),
                        "The usual causes are an array indexed at run time, `print`, and exact `sin` and `cos`, whose "
                        "stack serves only very large angles."});
  }
  return warnings;
}

}  // namespace tegula::detail
