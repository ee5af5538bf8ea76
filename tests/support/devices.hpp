// The devices that tests run on.
#pragma once
#include <doctest/doctest.h>

#include <tegula/device.hpp>
#include <vector>

namespace tegula::test {

/// The CPU back end with a GPU's threads and layouts. Its `properties().architecture` is `architecture`.
Device simulator(int architecture = 90);

enum class Simulators { Absent, Hopper, HopperAndAmpere };

/// The CPU, the simulators, and the first GPU. With no GPU the run's last line says how many cases skipped it.
/// TEGULA_TEST_DEVICES narrows the list: some of `cpu,sim90,sim80,cuda`.
std::vector<Device> every_device(Simulators simulators = Simulators::Hopper);

/// The first GPU if there is one and TEGULA_TEST_DEVICES allows it, else nothing: the case is counted as skipped.
std::vector<Device> gpu_if_any();

/// Whether NVRTC can be loaded. If not, the case is counted as skipped.
bool has_nvrtc();

void report_skips();

}  // namespace tegula::test

template <>
struct doctest::StringMaker<tegula::Device> {
  static String convert(tegula::Device device) { return device.name().c_str(); }
};
