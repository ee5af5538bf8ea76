#include <algorithm>
#include <string>
#include <tegula/report.hpp>
#include <tegula/tegula.hpp>

#include "report/occupancy.hpp"
#include "report/ptx_findings.hpp"
#include "report/warnings.hpp"
#include "support/devices.hpp"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace tegula {
namespace {

using Kind = Finding::Kind;

const char* const kText = R"(#include <tegula/dsl.hpp>
using namespace tg;
inline auto fetch(const float* x, auto i) {
  return load(x + i);
}
inline void work(const float* x, const int* order, float* out, int n) {
  auto i = arange<0, 512>();
  auto total = fetch(x, i);
  total = total + load(x + load(order + i));
  for (int k = 0; k < n; ++k) {
    total = total / sum(total);
  }
  store(out + n + i, total);
}
)";

Finding only(const Report& report, int line, Kind kind) {
  const auto matches = [&](const Finding& finding) { return finding.line == line && finding.kind == kind; };
  REQUIRE(std::count_if(report.findings.begin(), report.findings.end(), matches) == 1);
  return *std::find_if(report.findings.begin(), report.findings.end(), matches);
}

TEST_CASE("the report gives each access and barrier at the user's own line") {
  if (!test::has_nvrtc()) return;
  const DynamicKernel kernel(Source::string(kText, "my work.tg.hpp"), "work");
  const Report report = inspect(kernel, "sm_90");
  INFO(report.text());
  const Finding wide = only(report, 4, Kind::Load);
  CHECK(wide.bytes == 16);
  CHECK(wide.code == "return load(x + i);");
  CHECK(wide.file.ends_with("my work.tg.hpp"));
  CHECK_FALSE(wide.in_loop);
  CHECK(std::any_of(report.findings.begin(), report.findings.end(), [](const Finding& finding) {
    return finding.line == 9 && finding.bytes == 4 && finding.how == "gather";
  }));
  CHECK(std::any_of(report.findings.begin(), report.findings.end(), [](const Finding& finding) {
    return finding.line == 11 && finding.kind == Kind::Barrier && finding.in_loop;
  }));
  CHECK(only(report, 13, Kind::Store).bytes == 16);
  CHECK(report.resources.warps == 4);
  CHECK(report.resources.registers > 8);
  CHECK(report.occupancy.value().most_warps == 64);

  const Report odd = inspect(kernel, "sm_90", {nullptr, nullptr, nullptr, 501});
  INFO(odd.text());
  CHECK(std::any_of(odd.findings.begin(), odd.findings.end(), [](const Finding& finding) {
    return finding.kind == Kind::Store && finding.bytes == 4 && finding.how == "arguments";
  }));
}

TEST_CASE("a loop is a cycle of blocks, not a branch backwards or a wait inside one asm") {
  const std::vector<Finding> findings = detail::find_in_ptx(R"(
    .loc 1 1 0
    @%p1 bra $COLD;
$BACK:
    bar.sync 0;
    // begin inline asm
WAIT:
    @!p bra WAIT;
    // end inline asm
$LOOP:
    .loc 1 2 0
    .loc 2 70 3, function_name $f, inlined_at 1 2 0
    .loc 2 90 3, function_name $g, inlined_at 2 70 3
    // tg.convert shared
    // tg.convert shared
    @%p2 bra $LOOP;
    ret;
$COLD:
    bra.uni $BACK;
    .file 1 "user.tg.hpp"
    .file 2 "tegula/dsl/layout.hpp")");
  REQUIRE(findings.size() == 2);
  CHECK(findings[0].text() == "1 barrier");
  CHECK(findings[1].line == 2);
  CHECK(findings[1].text() == "2 layout conversions through shared memory, INSIDE A LOOP");
}

TEST_CASE("ptxas's warnings and spills come with advice") {
  const std::vector<Warning> warnings = detail::explain_warnings(
      "ptxas info    : Used 255 registers\nptxas info    : (C7511) Potential Performance Loss: wgmma.mma_async "
      "instructions are serialized due to insufficient register resources for the wgmma pipeline in the function 'k'\n",
      {.spill_bytes = 40});
  REQUIRE(warnings.size() == 2);
  CHECK(warnings[0].message.ends_with("wgmma pipeline"));
  CHECK(warnings[0].advice.find("smaller accumulator") != std::string::npos);
  CHECK(warnings[1].message.starts_with("40 bytes"));
}

TEST_CASE("occupancy names its limit") {
  CHECK(detail::occupancy_on(90, {.warps = 4, .registers = 168})->limit == "registers");
  CHECK(detail::occupancy_on(90, {.warps = 4, .registers = 32, .shared_bytes = 100000})->limit == "shared memory");
  CHECK(detail::occupancy_on(90, {.warps = 1, .registers = 32})->limit == "programs");
  CHECK_FALSE(detail::occupancy_on(999, {.warps = 4}).has_value());
}

#if __has_include(<cuda_occupancy.h>)
int toolkits_occupancy(int capability, int threads, std::size_t shared_kib, const Resources& resources) {
  cudaOccDeviceProp card;
  card.computeMajor = capability / 10;
  card.computeMinor = capability % 10;
  card.maxThreadsPerBlock = 1024;
  card.maxThreadsPerMultiprocessor = threads;
  card.regsPerBlock = card.regsPerMultiprocessor = 65536;
  card.warpSize = 32;
  card.numSms = 1;
  card.sharedMemPerBlock = 48 << 10;
  card.sharedMemPerMultiprocessor = shared_kib << 10;
  card.sharedMemPerBlockOptin = (shared_kib - 1) << 10;
  card.reservedSharedMemPerBlock = 1024;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = 1024;
  function.numRegs = resources.registers;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = resources.shared_bytes;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  REQUIRE(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &card, &function, &state, 32 * resources.warps,
                                                  resources.shared_bytes) == CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor;
}

TEST_CASE("occupancy agrees with the toolkit's calculator") {
  const int cards[][3] = {{80, 2048, 164}, {86, 1536, 100}, {89, 1536, 100}, {90, 2048, 228}};
  for (const auto& card : cards) {
    for (int warps = 1; warps <= 32; warps *= 2) {
      for (int registers = 16; registers < 256; registers += 13) {
        for (const std::size_t shared : {0, 300, 7000, 32768, 49000, 99000}) {
          const Resources resources{.warps = warps, .registers = registers, .shared_bytes = shared};
          REQUIRE(detail::occupancy_on(card[0], resources)->programs ==
                  toolkits_occupancy(card[0], card[1], card[2], resources));
        }
      }
    }
  }
}
#endif

}  // namespace
}  // namespace tegula
