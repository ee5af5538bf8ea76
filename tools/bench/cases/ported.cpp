// Kernels ported line by line from Triton: how fast they run, and how long they take to compile.
#include <fmt/core.h>

#include "bench/host_timing.hpp"
#include "bench/ports/ports.hpp"
#include "demo/vector_add.tg.hpp"

namespace tegula::bench {
namespace {

std::vector<Variant> variants_of(const Port& port) {
  Problem problem(nullptr);
  port.pose(problem);
  std::vector<Variant> variants;
  for (const Launch& launch : problem.launches()) variants.push_back({launch.kernel, launch.arguments});
  return variants;
}

void time_port(Bench& bench, const Port& port) {
  Problem problem(&bench);
  port.pose(problem);
  std::vector<Configuration> sweep;
  for (const Launch& launch : problem.launches()) sweep.push_back({launch.label(), [&] { launch(bench.stream); }});
  bench.measure_fastest(sweep, [&] { problem.check(); });
}

void time_port_compile(Bench& bench, const Port& port) {
  const Device device;
  (void)::VectorAdd<float>().dynamic().compile(device);  // Loads the compiler, and warms it.
  Problem problem(nullptr);
  port.pose(problem);
  const Launch& first = problem.launches().front();
  const std::size_t compiled_before = compile_counts().compiled;
  const double microseconds = host_microseconds([&] { (void)first.kernel.compile(device, first.arguments); });
  if (compile_counts().compiled == compiled_before) throw std::runtime_error("nothing was compiled");
  bench.report(microseconds, first.label());
}

const Registration kPortedCases([](Cases& cases) {
  for (const Port& port : all_ports(cases.small())) {
    const bool pipelined = port.form == Form::Pipelined;
    cases.add({.name = fmt::format("ported{}/{}/{}", pipelined ? "_pipelined" : "", port.type, port.name),
               .work = port.work,
               .body = [=](Bench& bench) { time_port(bench, port); },
               .variants = [=] { return variants_of(port); }});
    // Cold compiles are slow, and one is enough to test the case.
    if (pipelined || (cases.small() && port.name != "embedding")) continue;
    cases.add(
        "ported_compile/" + port.name, {}, [=](Bench& bench) { time_port_compile(bench, port); }, Process::SideBySide);
  }
});

}  // namespace
}  // namespace tegula::bench
