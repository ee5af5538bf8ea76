#include "timing/probe_kernels.hpp"

#include <string>
#include <string_view>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr std::string_view kSpin = R"(
inline void spin(int64_t cycles) {
  int64_t began, now;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(began));
  do {
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(now));
  } while (now - began < cycles);
})";

constexpr std::string_view kCopy = R"(
template <int BLOCK>
void copy(const float* from, float* to) {
  auto i = tg::program_id(0) * BLOCK + tg::arange<0, BLOCK>();
  tg::store(to + i, tg::load(from + i));
})";

constexpr int kStepsPerRound = 16;
constexpr std::string_view kMultiplyAdds = R"(
template <class T, int LANES, int STEPS>
void multiply_adds(double* out, int rounds) {
  auto x = tg::zeros<T, LANES>();
  x = tg::cast<T>(tg::arange<0, LANES>());
  const T step = T(1) / rounds;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < STEPS; ++i) x = tg::fma(x, step, step);
  }
  tg::store(out + tg::program_id(0), tg::sum(x));
})";

// The CPU's tiles lie in memory, so its peak needs registers: 12 sums of 64 bytes, in parts as wide as it has.
constexpr int kVectorSumBytes = 12 * 64;
constexpr std::string_view kVectorMultiplyAdds = R"(
#if defined(__AVX512F__)
constexpr int kWidth = 64;
#elif defined(__AVX__)
constexpr int kWidth = 32;
#else
constexpr int kWidth = 16;
#endif
#ifdef __clang__
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast")
#endif
template <class T, int LANES, int STEPS>
void multiply_adds(double* out, int rounds) {
  typedef T Vector __attribute__((vector_size(kWidth)));
  const T step = T(1) / rounds;
  Vector x[12];
  for (int k = 0; k < 12; ++k) x[k] = Vector{} + T(k);
  for (int round = 0; round < rounds * STEPS * int(LANES * sizeof(T) / sizeof x); ++round) {
#pragma GCC unroll 12
    for (int k = 0; k < 12; ++k) x[k] = x[k] * step + step;
  }
  double total = 0;
  for (int i = 0; i < int(sizeof x / sizeof(T)); ++i) total += x[i % 12][i / 12];
  tg::store(out + tg::program_id(0), total);
})";

// The operands are whatever the registers and shared memory are set to: only the rate matters.
constexpr std::string_view kMatrixProducts = R"(
inline void matrix_products(double* out, int rounds) {{
  float d[{0}] = {{}};
  {1}
  for (int round = 0; round < rounds; ++round) {{
    {2}
  }}
  float total = 0;
#pragma unroll
  for (float x : d) total += x;
  tg::store(out + tg::program_id(0), total);
}})";

DynamicKernel probe(std::string_view text, std::string_view name, const std::vector<TemplateArgument>& arguments = {},
                    int warps = 4) {
  const std::string file = "#include <tegula/dsl.hpp>" + std::string(text) + "\n";
  return {Source::string(file, "timing_probe.tg.hpp"), name, arguments, {.warps = warps}};
}

// `pattern` for each of `count` numbers from `first`, between commas.
std::string numbered(std::string_view pattern, int first, int count) {
  std::string list;
  for (int i = first; i < first + count; ++i)
    list += (i == first ? "" : ", ") + replaced(std::string(pattern), "{}", std::to_string(i));
  return list;
}

ArithmeticProbe matrix_probe(int accumulators, const std::string& before, const std::string& round,
                             double flops_per_round) {
  const std::string text = text_of(kMatrixProducts, accumulators, before, round);
  return {probe(text, "matrix_products"), flops_per_round};
}

ArithmeticProbe warpgroup_probe() {
  constexpr int kAccumulators = 128;
  const std::string operands = numbered("\"+f\"(d[{}])", 0, kAccumulators);
  const auto in_order = [&](std::string_view instruction) {
    return text_of("asm volatile(\"{};\" : {} : : \"memory\");\n", instruction, operands);
  };
  // An unswizzled descriptor: 128 bytes between 8x8 blocks along K, and 256 along M or N.
  const std::string before = R"(__shared__ __align__(1024) unsigned operand[2048];
  for (int i = threadIdx.x; i < 2048; i += 128) operand[i] = 0;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const uint64_t descriptor = (__cvta_generic_to_shared(operand) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;)";
  std::string round = in_order("wgmma.fence.sync.aligned");
  for (int step = 0; step < kStepsPerRound; ++step) {
    round += text_of(
        "asm volatile(\"wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {{{0}}}, %{1}, %{1}, 1, 1, 1, 0, 0;\" "
        ": {2} : \"l\"(descriptor));\n",
        numbered("%{}", 0, kAccumulators), kAccumulators, operands);
  }
  round += in_order("wgmma.commit_group.sync.aligned") + in_order("wgmma.wait_group.sync.aligned 0");
  return matrix_probe(kAccumulators, before, round, 2.0 * 64 * 256 * 16 * kStepsPerRound);
}

ArithmeticProbe warp_probe() {
  std::string round;
  for (int step = 0; step < kStepsPerRound; ++step) {
    // Each sum has an operand of its own, or the assembler would see that all are one.
    round += text_of(
        "asm volatile(\"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{%0, %1, %2, %3}}, {{%4, %4, %4, %4}}, "
        "{{%5, %5}}, {{%0, %1, %2, %3}};\" : {} : \"r\"(rounds), \"r\"(rounds + {}));\n",
        numbered("\"+f\"(d[{}])", 4 * step, 4), step);
  }
  return matrix_probe(4 * kStepsPerRound, "", round, 2.0 * 16 * 8 * 16 * kStepsPerRound * 4);
}

}  // namespace

const DynamicKernel& spin_kernel() {
  static const auto* const kernel = new DynamicKernel(probe(kSpin, "spin", {}, 1));
  return *kernel;
}

const DynamicKernel& copy_kernel() {
  static const auto* const kernel = new DynamicKernel(probe(kCopy, "copy", {{"BLOCK", std::to_string(kCopyBlock)}}));
  return *kernel;
}

ArithmeticProbe arithmetic_probe(Arithmetic kind, int architecture) {
  if (kind == Arithmetic::Tensor && architecture >= 80) return architecture == 90 ? warpgroup_probe() : warp_probe();
  const bool doubles = kind == Arithmetic::Double;
  const bool on_gpu = architecture > 0;
  const int lanes = on_gpu ? 1024 : kVectorSumBytes / (doubles ? 8 : 4);  // eight independent sums a GPU thread
  const std::vector<TemplateArgument> arguments = {
      {"T", doubles ? "double" : "float"}, {"LANES", std::to_string(lanes)}, {"STEPS", std::to_string(kStepsPerRound)}};
  return {probe(on_gpu ? kMultiplyAdds : kVectorMultiplyAdds, "multiply_adds", arguments),
          2.0 * lanes * kStepsPerRound};
}

}  // namespace tegula::detail
