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

TEST_CASE("a sweep passes over a configuration that cannot run, and fails on one that is wrong") {
  Stream stream(Device::cpu());
  Bench bench(stream, /*small=*/true, /*sweeps=*/false);
  const auto& out = bench.output<int>(3);
  const auto check = [&] { check_elements(out.host, [](std::int64_t) { return 7; }); };
  const Configuration right{"right", [&] { stream.fill(out.device, 7); }};
  const Configuration idle{"idle", [] {}};
  const Configuration unfit{"unfit", [] { throw Error(ErrorKind::InvalidArgument, "it does not fit"); }};

  bench.measure_fastest({unfit, right}, check);
  CHECK_THROWS_AS(bench.measure_fastest({right, idle}, check), WrongResult);
  REQUIRE(bench.results().size() == 2);
  for (const Result& result : bench.results()) CHECK(result.note == "right");
}

}  // namespace
}  // namespace tegula::bench
