#include <cstdlib>
#include <tegula/error.hpp>
#include <tegula/report.hpp>

#include "base/format.hpp"
#include "compile/interface.hpp"
#include "compile/target.hpp"
#include "launch/specialisation.hpp"
#include "ptx/words.hpp"
#include "report/occupancy.hpp"
#include "report/ptx_findings.hpp"
#include "report/warnings.hpp"

namespace tegula {
namespace {

// Reads the captured text, since the user's file may be gone or changed.
void quote_lines(std::string_view source, std::vector<Finding>& findings) {
  constexpr std::size_t kLongestQuote = 120;
  std::string_view file;
  int number = 1;
  for (const std::string_view line : detail::split_text(source, '\n')) {
    if (line.starts_with("#line ")) {
      number = detail::count_at(detail::words_of(line), 1);
      if (!detail::quoted_in(line).empty()) file = detail::quoted_in(line);
      continue;
    }
    for (Finding& finding : findings) {
      if (finding.line != number || file.empty() || !finding.file.ends_with(file)) continue;
      const std::string_view code = detail::trimmed(line);
      finding.code = std::string(code.substr(0, kLongestQuote)) + (code.size() > kLongestQuote ? "..." : "");
    }
    ++number;
  }
}

}  // namespace

std::optional<long long> constant_value(const DynamicKernel& kernel, const Code& code, std::string_view name) {
  const std::vector<TemplateArgument>& arguments = kernel.template_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].name != name) continue;
    // The entry point reports all but those written in digits alone.
    const std::string reported = detail::reported_constant(code.ptx.empty() ? code.binary : code.ptx, i);
    const std::string& text = reported.empty() ? arguments[i].value : reported;
    char* end = nullptr;
    const long long value = std::strtoll(text.c_str(), &end, 0);
    if (*end == '\0') return value;
  }
  return std::nullopt;
}

Report inspect(const DynamicKernel& kernel, std::string_view architecture, Arguments like) {
  if (architecture == "cpu") {
    throw Error(ErrorKind::InvalidArgument, "the report is of a GPU's code. Name an architecture such as sm_90.");
  }
  Options options = kernel.options();
  options.line_info = true;
  const Code code = kernel.with({}, options).compile(architecture, like);

  Report report;
  report.kernel = kernel.name();
  report.architecture = code.architecture;
  report.plan = code.plan;
  report.findings = detail::find_in_ptx(code.ptx, code.plan);
  quote_lines(kernel.specialisation().instance.text->text, report.findings);
  report.resources = {.warps = code.threads / 32,
                      .registers = code.registers,
                      .spill_bytes = code.spill_bytes,
                      .stack_bytes = code.stack_bytes,
                      .shared_bytes = code.static_shared_bytes + code.dynamic_shared_bytes};
  if (code.architecture.starts_with("sm_"))
    report.occupancy = detail::occupancy_on(detail::Target::parse(code.architecture).architecture, report.resources);
  report.warnings = detail::explain_warnings(code.log, report.resources);
  return report;
}

}  // namespace tegula
