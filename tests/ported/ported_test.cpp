// The benchmarks' ported kernels, at small and awkward sizes.
#include "bench/ports/ports.hpp"
#include "support/devices.hpp"

namespace tegula::bench {
namespace {

void check_port(const Port& port, Device device) {
  Stream stream(device);
  Bench bench(stream, /*small=*/true, /*sweeps=*/false);
  Problem problem(&bench);
  port.pose(problem);
  for (const Launch& launch : problem.launches()) bench.verify([&] { launch(stream); }, [&] { problem.check(); });
}

TEST_CASE("every ported kernel matches its reference") {
  for (const Device device : test::every_device()) {
    for (const Port& port : all_ports(/*small=*/true)) {
      INFO(port.name, std::string(port.form == Form::Pipelined ? ", pipelined," : ""), " on ", device);
      CHECK_NOTHROW(check_port(port, device));
    }
  }
}

}  // namespace
}  // namespace tegula::bench
