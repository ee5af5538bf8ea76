#include "compile/attempt.hpp"

#include <chrono>
#include <cstdio>

#include "base/format.hpp"
#include "base/settings.hpp"
#include "compile/compilers.hpp"
#include "compile/diagnostics.hpp"
#include "compile/interface.hpp"

namespace tegula::detail {

namespace {

bool logged(const Build& build, std::string_view purpose, Code& code, bool (*compile)(const Build&, Code&)) {
  const auto start = std::chrono::steady_clock::now();
  const bool compiled = compile(build, code);
  if (build.target.kind != TargetKind::Cpu && flag_setting("TEGULA_LOG")) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const std::string text = text_of("tegula: attempt at {} with {} warps: {}, {} in {:.1f} ms\n{}",
                                     build.instance.name, build.plan.warps, purpose, compiled ? "done" : "failed",
                                     time.count(), compiled ? "" : fold_log(code.log, *build.instance.text));
    std::fputs(text.c_str(), stderr);
  }
  return compiled;
}

}  // namespace

bool attempt_assembly(const Build& build, Code& code) {
  return logged(build, build.is_frugal ? "frugal assembly" : "assembly", code, assemble_for_gpu);
}

bool attempt(const Build& build, std::string_view purpose, Code& code) {
  const bool on_gpu = build.target.kind == TargetKind::Gpu;
  code = {};
  const bool compiled = logged(build, purpose, code, on_gpu ? compile_for_gpu : compile_for_host);
  if (!compiled) return false;
  code.entry = entry_name(build.instance);
  code.threads = build.threads();
  code.vector = build.plan.vector;
  code.plan = build.plan;
  code.parameters = reported_parameters(on_gpu ? code.ptx : code.binary, build.instance.declaration.parameter_names);
  return true;
}

}  // namespace tegula::detail
