#include "compile/build.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/process.hpp"
#include "compile/buffers.hpp"
#include "compile/compilers.hpp"
#include "compile/diagnostics.hpp"
#include "compile/map_accesses.hpp"
#include "compile/markers.hpp"

namespace tegula::detail {
namespace {

[[noreturn]] void refuse(const Build& build, const std::string& errors) {
  fail(ErrorKind::Compile, "{}{} did not compile for {}.", errors, shortened(build.instance.name, 500),
       build.target.name());
}

[[noreturn]] void refuse_foreign_store(Build build) {
  build.line_info = true;
  Code located;
  compile_for_gpu(build, located);
  refuse(build, error_at(foreign_store(located.ptx).value_or(FileLine{}),
                         "memory is written through a plain pointer, which every thread of a GPU program would do. "
                         "Use store(pointer, value) or an atomic.",
                         *build.instance.text));
}

[[noreturn]] void refuse_read_inside_map(Build build) {
  build.line_info = true;
  Code located;
  compile_for_gpu(build, located);
  fail(ErrorKind::Check, "{}",
       error_at(read_inside_map(located.ptx).value_or(FileLine{}),
                "memory is accessed inside `map`, whose function must be pure. Load a tile, as in load(table + index), "
                "and give that to `map`.",
                *build.instance.text));
}

Code attempt(const Build& build) {
  const bool on_gpu = build.target.kind == TargetKind::Gpu;
  Code code;
  if (!(on_gpu ? compile_for_gpu(build, code) : compile_for_host(build, code))) {
    refuse(build, fold_log(code.log, *build.instance.text));
  }
  if (on_gpu && foreign_store(code.ptx)) refuse_foreign_store(build);
  if (on_gpu && read_inside_map(code.ptx)) refuse_read_inside_map(build);
  code.entry = entry_name(build.instance);
  code.threads = build.threads();
  code.vector = build.vector;
  code.parameters = reported_parameters(on_gpu ? code.ptx : code.binary, build.instance.declaration.parameter_names);
  if (on_gpu) read_resources(code);
  return code;
}

// The language can ask, from within the optimised code, to be compiled again with a macro set.
Code settle(Build& build) {
  for (;;) {
    Code code = attempt(build);
    // The declaration hid a tensor behind an alias.
    const std::string categories = categories_of(code.parameters);
    bool again = build.target.kind == TargetKind::Gpu &&
                 std::ranges::count(categories, 't') != std::ranges::count(build.categories, 't');
    build.categories = categories;
    for (const std::string& macro : requested_macros(code.ptx))
      again = std::exchange(build.macros[macro], 1) != 1 || again;
    // A wide access that falls back is slower than a narrow one, whose warp reads adjacent elements.
    const bool falls_back =
        build.facts.know_all(categories) ? has_shifted_accesses(code.ptx) : has_unproven_access(code.ptx);
    const bool narrow = build.instance.options.vector == 0 && build.vector != 1 && falls_back;
    if (narrow) build.vector = 1;
    if (!again && !narrow) return code;
  }
}

// Far more shared memory would mean that the conversions which remain are of larger tiles.
Code with_fewer_conversions(Build& build, Code best) {
  for (const std::string& macro : suggested_macros(best.ptx)) {
    Build other = build;
    other.macros[macro] = 1;
    try {
      Code next = settle(other);
      if (count_shared_conversions(next.ptx) >= count_shared_conversions(best.ptx) ||
          next.dynamic_shared_bytes > 2 * best.dynamic_shared_bytes || next.spill_bytes > best.spill_bytes) {
        continue;
      }
      best = std::move(next);
      build.macros = other.macros;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Compile) throw;  // The kernel may rely on two tiles having one type.
    }
  }
  return best;
}

// Twice the warps halve the lanes that a thread holds, but past 8 they also halve the registers that it may have.
Code with_fewer_spills(Build build, Code best) {
  const int programs = std::max(1, build.instance.options.programs_per_multiprocessor);
  while (best.spill_bytes != 0 && build.warps < 32 && 2 * build.warps * programs <= 64) {
    build.warps *= 2;
    try {
      Code next = settle(build);
      if (next.spill_bytes >= best.spill_bytes) break;
      best = std::move(next);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Compile) throw;
      break;  // The kernel has a limit of its own on warps.
    }
  }
  return best;
}

// Last, since the buffers' sizes must be those of the code that was read.
Code with_common_buffers(Build build, Code apart) {
  const auto sizes = common_buffers(apart.ptx);
  if (!sizes) return apart;
  build.warps = apart.threads / 32;
  build.macros["TG_COMMON_LEAST"] = sizes->least;
  build.macros["TG_COMMON_MOST"] = sizes->most;
  return settle(build);
}

}  // namespace

Code build_variant(const Instance& instance, Target target, Facts facts) {
  Code code;
  run_compile([&] {
    Build build{instance, target, facts};
    code = with_fewer_conversions(build, settle(build));
    if (instance.options.warps == 0) code = with_fewer_spills(build, std::move(code));
    code = with_common_buffers(build, std::move(code));
  });
  return code;
}

}  // namespace tegula::detail
