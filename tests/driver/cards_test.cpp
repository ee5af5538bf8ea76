// Several GPUs, old ones, and the choice of an NVRTC that the driver can load.
#include <dlfcn.h>

#include <cstdlib>
#include <numeric>

#include "base/format.hpp"
#include "cuda/nvrtc_search.hpp"
#include "fixture.hpp"
#include "runtime/child.hpp"

namespace tegula::test {
namespace {

CHILD_CASE("copies between devices") {
  const Stream first(Device::cuda(0)), second(Device::cuda(1)), host(Device::cpu());
  std::vector<int> values(24);
  std::iota(values.begin(), values.end(), 1);
  const auto on_host = host.upload(values), there = second.alloc<int>(24), back = host.alloc<int>(24);
  {
    // Its free must wait for a copy on the other GPU.
    const auto here = first.alloc<int>(24);
    first.copy(here, on_host);
    second.wait(first.record());
    second.copy(there, here);
  }
  CHECK(second.download(there) == values);
  CHECK(first.download(there) == values);
  first.copy_2d(back, 6, there, 6, 4, 6);
  CHECK(host.download(back) == values);
  CHECK_ERROR(InvalidArgument, "a buffer of cuda:1 was given to a stream of cpu", host.copy(back, there));
  CHECK(fake::control().pool_peers == std::vector{0, 1});
  CHECK(fake::control().misuse.empty());
}

TEST_CASE("pools are open to peers, and a GPU's stream copies between any two devices") {
  run_child("copies between devices");
}

CHILD_CASE("has only an old card") {
  fake::control().architecture = 75;
  CHECK_ERROR(Unavailable, "cuda:0 (NVIDIA H100 80GB HBM3) is of sm_75, and Tegula needs sm_80", Device());
  CHECK(has(Device::all()[1].problem(), "cuda:1"));
}

CHILD_CASE("has an old card first") {
  fake::control().architecture = 75;
  CHECK(!Device::cuda(0).problem().empty());
  fake::control().architecture = 86;
  CHECK(Device().name() == "cuda:1");
}

CHILD_CASE("has a contained error") {
  const Stream stream;
  fake::control().fault = static_cast<CUresult>(226);
  CHECK_ERROR(Fault, "The CUDA context is lost", stream.sync());
}

TEST_CASE("a card older than sm_80 is passed over or named, and a contained error ends a context") {
  for (const char* name : {"has only an old card", "has an old card first", "has a contained error"})
    run_child(name, {"TEGULA_DEVICE="});
}

CHILD_CASE("chooses an NVRTC") {
  fake::control().version = std::stoi(detail::environment("DRIVER"));
  const std::string preloaded = detail::environment("PRELOADED");
  if (!preloaded.empty()) REQUIRE(::dlopen(preloaded.c_str(), RTLD_NOW) != nullptr);
  const detail::NvrtcChoice choice = detail::choose_nvrtc();
  CHECK(!choice.path.empty());
  std::printf("%s\n%s\n", choice.path.c_str(), choice.reason.c_str());
}

TEST_CASE("the best NVRTC that the driver can load is found in toolkits, conda and pip's folders") {
  // Versions that no real toolkit has yet, so that the machine's own cannot win.
  const detail::TemporaryFolder root;
  const auto install = [&](const std::string& folder, int major, int minor) {
    root.write(detail::text_of("{}/libnvrtc-builtins.so.{}.{}", folder, major, minor), "");
    return root.write(detail::text_of("{}/libnvrtc.so.{}", folder, major), "");
  };
  install("old/lib64", 12, 1);
  const std::string conda = install("co[n]da/lib", 40, 2);
  const std::string wheel = install("venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib", 40, 8);
  const std::string newest = install("new", 41, 0);
  const auto choice_for = [&](int driver, const std::string& preloaded = "") {
    return run_child("chooses an NVRTC",
                     {"TEGULA_NVRTC=", "DRIVER=" + std::to_string(driver), "PRELOADED=" + preloaded,
                      "CUDA_HOME=" + root.path() + "/old", "CONDA_PREFIX=" + root.path() + "/co[n]da",
                      "VIRTUAL_ENV=" + root.path() + "/venv", "LD_LIBRARY_PATH=" + root.path() + "/new"});
  };
  const std::string explained = choice_for(40090);
  CHECK_MESSAGE(has(explained, wheel + "\nIt is the newest that is no newer than the driver."), explained);
  CHECK(has(explained, "41.0 at " + newest + " is too new for this driver, which is for CUDA 40.9."));
  CHECK(has(explained, "/old/lib64/libnvrtc.so.12 is older than 12.4."));
  CHECK(has(choice_for(40040), conda + "\n"));
  CHECK(has(choice_for(41000), newest + "\n"));
  if (const std::string real = toolchain().nvrtc_path; !real.empty())
    CHECK(has(choice_for(41000, real), real + "\nThe process had already loaded it."));
}

}  // namespace
}  // namespace tegula::test
