#include "fixture.hpp"
#include "runtime/kernels/add.tg.hpp"

using namespace tegula::test;

TEST_CASE("a bundle serves every launch, on each GPU that its code suits") {
  tg::Options options;
  SUBCASE("with the usual options") {}
  SUBCASE("starting early") { options.early_start = true; }
  const VectorAdd<float> add({.BLOCK = 192}, options);
  tg::BundleBuilder builder;
  builder.add(add);
  const tg::Bundle bundle = builder.build({"sm_80", "compute_90"});
  CHECK(bundle.variants().size() == 6);
  bundle.install();

  tg::freeze();
  for (const int architecture : {80, 86, 90, 120}) {
    CAPTURE(architecture);
    const FakeGpu gpu;
    gpu.driver.architecture = architecture;
    const tg::Stream stream;
    const auto x = stream.alloc<float>(64);
    for (const int n : {1, 7, 16}) add(stream, {1, n == 7 ? 70000 : 1}, x, x, x, n);
    add(stream, 1, x.subspan(1), x, x, 16);
    CHECK(gpu.count("cuModuleLoadData") == 3);
    CHECK(gpu.driver.launches.back().early == (options.early_start && architecture >= 90));
    // The fake learns parameters only from machine code.
    CHECK(gpu.driver.launches.back().words.size() == (architecture < 90 ? 4 : 0));
  }
  tg::freeze(false);
}
