#include "compile/attempt.hpp"

#include <chrono>
#include <cstdio>

#include "base/format.hpp"
#include "base/settings.hpp"
#include "compile/compilers.hpp"
#include "compile/diagnostics.hpp"
#include "compile/interface.hpp"

namespace tegula::detail {

bool attempt(const Build& build, std::string_view purpose, Code& code) {
  const auto start = std::chrono::steady_clock::now();
  const bool on_gpu = build.target.kind == TargetKind::Gpu;
  code = {};
  const bool compiled = on_gpu ? compile_for_gpu(build, code) : compile_for_host(build, code);
  if (on_gpu && flag_setting("TEGULA_LOG")) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::fputs(text_of("tegula: attempt at {} with {} warps: {}, {} in {:.1f} ms\n", build.instance.name,
                       build.plan.warps, purpose, compiled ? "done" : "failed", time.count())
                   .c_str(),
               stderr);
    if (!compiled) std::fputs(fold_log(code.log, *build.instance.text).c_str(), stderr);
  }
  if (!compiled) return false;
  code.entry = entry_name(build.instance);
  code.threads = build.threads();
  code.vector = build.plan.vector;
  code.plan = build.plan;
  code.parameters = reported_parameters(on_gpu ? code.ptx : code.binary, build.instance.declaration.parameter_names);
  return true;
}

}  // namespace tegula::detail
