#include <fmt/format.h>

#include <cmath>
#include <tegula/kernels.hpp>

#include "bench/case.hpp"
#include "bench/kernels/matmul_ladder.tg.hpp"

namespace tegula::bench {
namespace {

struct ProductSize {
  std::int64_t m, n, k;

  [[nodiscard]] std::string name(std::string_view family, std::string_view type) const {
    return fmt::format("{}/{}/{}x{}x{}", family, type, m, n, k);
  }
  [[nodiscard]] Work work() const { return flops(2.0 * static_cast<double>(m * n * k)); }
};

/// The arrays of one product, and its reference.
template <class T, class Out = T>
struct Product {
  // 8-bit operands are adjacent along K, as cuBLASLt needs them, and too coarse to be scaled.
  static constexpr bool kEightBit = sizeof(T) == 1;

  Product(Bench& bench, ProductSize of, const std::function<double(double, std::int64_t)>& epilogue = nullptr)
      : size(of),
        a(bench.normal<T>(size.m * size.k)),
        b(bench.normal<T>(size.k * size.n, kEightBit ? 1 : 1 / std::sqrt(static_cast<float>(size.k)))),
        c(bench.output<Out>(size.m * size.n)),
        expected(
            size.m, size.n, [&](std::int64_t i, std::span<double> row) { reference(i, row, epilogue); }, 16) {}

  void reference(std::int64_t i, std::span<double> row,
                 const std::function<double(double, std::int64_t)>& epilogue) const {
    for (std::int64_t at = 0; at < std::ssize(b.host); at += kEightBit ? size.k : size.n) {
      if constexpr (kEightBit) {
        for (std::int64_t k = 0; k < size.k; ++k) row[at / size.k] += a.host[i * size.k + k] * b.host[at + k];
      } else {
        const double left = a.host[i * size.k + at / size.n];
        for (std::int64_t j = 0; j < size.n; ++j) row[j] += left * b.host[at + j];
      }
    }
    for (std::int64_t j = 0; epilogue && j < size.n; ++j) row[j] = epilogue(row[j], j);
  }

  [[nodiscard]] Tensor<T> left() const { return {a.device, {size.m, size.k}}; }
  [[nodiscard]] Tensor<T> right() const {
    return kEightBit ? Tensor<T>(b.device, {size.n, size.k}).transposed() : Tensor<T>(b.device, {size.k, size.n});
  }
  [[nodiscard]] Tensor<Out> result() const { return {c.device, {size.m, size.n}}; }

  /// Times launch(usual), and sweeps the others.
  template <class Launch>
  void measure(Bench& bench, const Launch& launch, const MatmulOptions& usual,
               const std::vector<MatmulOptions>& others) const {
    Workload workload{.run = [&] { launch(usual); },
                      .check =
                          [&] {
                            expected.check(c.host, sizeof(Out) == 2 ? 1e-2 : sizeof(Out) == 4 ? 1e-5 : 1e-13);
                          },
                      .sweep_in_parallel = true};
    for (MatmulOptions o : others) {
      o.portable = o.portable || usual.portable;
      workload.sweep.push_back(
          {fmt::format("{}x{}x{} stages={} warps={} splits={} programs={}{}", o.rows, o.columns, o.depth, o.stages,
                       o.warps, o.splits, o.programs, o.portable ? " portable" : ""),
           [&launch, o] { launch(o); }});
    }
    bench.measure(workload);
  }

  ProductSize size;
  Array<T>&a, &b;
  Array<Out>& c;
  SampledRows expected;
};

constexpr MatmulOptions tile(int rows, int columns, int depth, int stages, int warps, int splits = 1,
                             int programs = 0) {
  return {false, false, false, rows, columns, depth, stages, warps, splits, programs};
}

std::vector<MatmulOptions> half_tiles(ProductSize size) {
  if (size.m < 64) {
    return {tile(16, 64, 128, 8, 4), tile(16, 64, 128, 10, 4), tile(16, 64, 64, 16, 4), tile(16, 32, 256, 8, 4),
            tile(16, 64, 128, 6, 4)};
  }
  if (size.m * size.n <= 1 << 20) {
    return {tile(64, 128, 128, 4, 8),   tile(64, 128, 64, 8, 8),     tile(64, 128, 256, 2, 8),
            tile(128, 64, 128, 4, 8),   tile(128, 128, 64, 6, 8, 2), tile(128, 128, 128, 3, 8, 2),
            tile(128, 256, 64, 4, 8, 4)};
  }
  return {tile(128, 256, 64, 4, 8), tile(128, 256, 64, 3, 8), tile(256, 128, 64, 4, 8)};
}

template <class T, class Out = T>
void add_library_case(Cases& cases, std::string_view family, std::string_view type, ProductSize size,
                      MatmulOptions usual, const std::vector<MatmulOptions>& others) {
  cases.add(size.name(family, type), size.work(), [=](Bench& bench) {
    const Product<T, Out> p(bench, size);
    p.measure(
        bench, [&](const MatmulOptions& o) { matmul(bench.stream, p.left(), p.right(), p.result(), o); }, usual,
        others);
  });
}

void add_gelu_case(Cases& cases, ProductSize size) {
  cases.add(size.name("matmul_bias_gelu", "bf16"), size.work(), [=](Bench& bench) {
    const auto& bias = bench.normal<bf16>(size.n);
    const Product<bf16> p(bench, size, [&](double sum, std::int64_t j) {
      const double x = sum + bias.host[j];
      return 0.5 * x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    });
    p.measure(
        bench,
        [&](const MatmulOptions& o) {
          matmul_bias_gelu(bench.stream, p.left(), p.right(), bias.device, p.result(), o);
        },
        {}, half_tiles(size));
  });
}

/// A kernel of the ladder, which `make` makes for a tile.
template <class Make>
void add_rung(Cases& cases, std::string_view family, ProductSize size, Make make,
              const std::vector<MatmulOptions>& tiles) {
  cases.add(size.name(family, "bf16"), size.work(), [=](Bench& bench) {
    const Product<bf16> p(bench, size);
    const auto launch = [&](const MatmulOptions& o) {
      make(o, Options{.warps = o.warps, .vector = 8})(bench.stream, {cdiv(size.n, o.columns), cdiv(size.m, o.rows)},
                                                      p.a.device, p.b.device, p.c.device, size.m, size.n, size.k);
    };
    p.measure(bench, launch, tiles.front(), tiles);
  });
}

void add_ladder(Cases& cases, ProductSize size) {
  using Tile = const MatmulOptions&;
  add_rung(cases, "matmul_naive", size,
           [](Tile t, Options o) {
             return ladder::Naive<bf16>({t.rows, t.columns}, o);
           },
           {tile(32, 128, 1, 1, 4)});
  add_rung(cases, "matmul_tiled", size,
           [](Tile t, Options o) {
             return ladder::Tiling<bf16, float>({t.rows, t.columns, t.depth}, o);
           },
           {tile(128, 64, 32, 1, 4), tile(256, 64, 16, 1, 4)});
  add_rung(cases, "matmul_pointers", size,
           [](Tile t, Options o) {
             return ladder::Tiling<bf16, bf16>({t.rows, t.columns, t.depth}, o);
           },
           {tile(128, 256, 64, 1, 8), tile(128, 128, 64, 1, 8), tile(128, 128, 64, 1, 4), tile(128, 256, 128, 1, 8),
            tile(64, 256, 64, 1, 4), tile(256, 128, 64, 1, 16), tile(256, 128, 128, 1, 16)});
  add_rung(cases, "matmul_pointers_pipelined", size,
           [](Tile t, Options o) {
             return ladder::Pipelined<bf16>({t.rows, t.columns, t.depth, t.stages}, o);
           },
           {tile(128, 256, 64, 4, 8), tile(128, 256, 64, 3, 8), tile(128, 128, 64, 3, 4)});
}

const Registration kMatmulCases([](Cases& cases) {
  for (const ProductSize size : cases.sizes<ProductSize>({{1024, 1024, 1024},
                                                          {4096, 4096, 4096},
                                                          {8192, 8192, 8192},
                                                          {4000, 4000, 4000},
                                                          {4096, 11008, 4096},
                                                          {16, 4096, 4096},
                                                          {1024, 1024, 16384}},
                                                         {{40, 72, 48}})) {
    add_library_case<bf16>(cases, "matmul", "bf16", size, {}, half_tiles(size));
  }
  const ProductSize cube = cases.small() ? ProductSize{40, 72, 48} : ProductSize{4096, 4096, 4096};
  constexpr MatmulOptions kWidePortable{false, false, true, 128, 256, 32, 4, 8};
  const ProductSize float_cube = cases.on_cpu() && !cases.small() ? ProductSize{1024, 1024, 1024} : cube;
  add_library_case<float>(cases, "matmul", "f32", float_cube, {},
                          {tile(256, 64, 16, 4, 4), tile(256, 64, 32, 2, 4), tile(128, 64, 32, 3, 2),
                           tile(128, 64, 32, 3, 4), tile(512, 64, 32, 2, 8), tile(256, 64, 64, 2, 8), kWidePortable});
  add_library_case<f8e4m3, bf16>(cases, "matmul", "f8e4m3", cube, {},
                                 {tile(128, 128, 128, 6, 8), tile(128, 128, 256, 3, 8)});
  for (const ProductSize size : cases.sizes<ProductSize>({{4096, 4096, 4096}, {1000, 1000, 1000}}, {{40, 72, 48}})) {
    add_library_case<double>(cases, "matmul_double", "f64", size, {},
                             {tile(128, 128, 32, 0, 8), tile(128, 128, 32, 3, 8), tile(128, 64, 64, 0, 8),
                              tile(128, 64, 32, 4, 8), tile(64, 64, 32, 0, 4)});
  }
  add_gelu_case(cases, cube);
  add_library_case<bf16>(
      cases, "matmul_portable", "bf16", cube, {.portable = true},
      {tile(128, 256, 64, 4, 8), tile(128, 256, 64, 3, 8), tile(128, 256, 128, 2, 8), tile(128, 128, 64, 2, 4),
       tile(128, 256, 64, 4, 16), tile(128, 128, 64, 3, 8), tile(128, 128, 64, 3, 4), tile(128, 128, 32, 5, 4),
       tile(256, 128, 64, 0, 8), tile(128, 256, 64, 0, 8), tile(128, 128, 64, 0, 4)});
  add_ladder(cases, cube);
});

}  // namespace
}  // namespace tegula::bench
