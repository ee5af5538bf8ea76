#include <doctest/doctest.h>

#include <tegula/kernels.hpp>

#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

/// The operands of a layer of Llama's size, which have addresses and no memory.
struct DryLayer {
  static constexpr int kIn = 4096, kOut = 14336;

  DryLayer(const Stream& on, int token_count) : stream(on), tokens(token_count) {}

  template <class T>
  Tensor<T> matrix(const Dimensions& extents) {
    return {kept.emplace_back(stream.alloc<std::byte>(std::size_t{1} << 34)).as<T>(), extents};
  }
  template <class T>
  Scaled<T> scaled(int rows, int scale_rows, int scale_columns) {
    return {matrix<T>({rows, kIn}), matrix<float>({scale_rows, scale_columns})};
  }

  void gated(int out = kOut) {
    linear(stream, matrix<bf16>({tokens, kIn}), matrix<bf16>({2 * out, kIn}), matrix<bf16>({tokens, out}),
           {.norm = matrix<bf16>(kIn), .swiglu = true});
  }

  void with_rope() {
    const auto angles = matrix<float>({8192, 64});
    const Dimensions pages{100, 8, 16, 128};
    const auto table = matrix<std::int32_t>(tokens).base();
    linear(stream, matrix<bf16>({tokens, kIn}), matrix<bf16>({48 * 128, kIn}), matrix<bf16>({tokens, 48 * 128}),
           {.norm = matrix<bf16>(kIn).base(),
            .rope = RopeAndAppend(angles, angles, table, table, matrix<bf16>(pages), matrix<bf16>(pages))});
  }

  void every_other_kind() {
    const auto x = matrix<bf16>({tokens, kIn}), y = matrix<bf16>({tokens, kOut});
    linear(stream, y, matrix<bf16>({kIn, kOut}), x, {.residual = x});
    linear(stream, matrix<float>({tokens, kIn}), matrix<float>({kOut, kIn}), matrix<float>({tokens, kOut / 2}),
           {.swiglu = true});
    for (const bool swiglu : {false, true}) {
      const int rows = swiglu ? 2 * kOut : kOut;
      linear(stream, x, scaled<f8e4m3>(rows, rows, 1), y, {.swiglu = swiglu});
      linear(stream, scaled<f8e4m3>(tokens, tokens, 1), scaled<f8e4m3>(rows, rows, 1), y, {.swiglu = swiglu});
      linear(stream, scaled<f8e4m3>(tokens, tokens, kIn / 128), scaled<f8e4m3>(rows, rows / 128, kIn / 128), y,
             {.swiglu = swiglu});
      linear(stream, x, Int4{matrix<std::uint32_t>({rows, kIn / 8}), matrix<bf16>({rows, kIn / 128})}, y,
             {.swiglu = swiglu});
    }
    grouped_matmul(stream, x, matrix<bf16>({2, kOut, kIn}).transposed(), matrix<std::int32_t>(2), y);
  }

  const Stream& stream;
  int tokens;
  std::vector<Buffer<std::byte>> kept;
};

TEST_CASE("GPU code of linear layers") {
  for (const DryRun& run : check_fits([](const Stream& stream) { DryLayer(stream, 1).gated(); })) {
    REQUIRE(run.launches.size() == 1);
    CHECK(run.launches[0].widest("load") == 16);
  }
  for (const DryRun& run : check_fits([](const Stream& stream) { DryLayer(stream, 1).with_rope(); })) {
    CHECK(run.launches.size() == 1);
  }
  check_fits([](const Stream& stream) { DryLayer(stream, 2048).gated(); });
  check_fits([](const Stream& stream) { DryLayer(stream, 2048).gated(DryLayer::kOut + 1); });
  if (!tests_every_card()) return;
  for (const int tokens : {1, 16, 64, 200, 2048}) {
    CAPTURE(tokens);
    check_fits([&](const Stream& stream) {
      DryLayer(stream, tokens).gated();
      DryLayer(stream, tokens).every_other_kind();
    });
  }
}

}  // namespace
}  // namespace tegula::test
