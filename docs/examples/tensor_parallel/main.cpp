// C = A B with the inner axis split among ranks: each multiplies its slices, and an all-reduce on the same stream sums
// the products. Start it with `mpirun -n GPUS tensor_parallel`.
#include <cstdio>
#include <tegula/tegula.hpp>
#include <vector>

#include "matmul.tg.hpp"
#include "ranks.hpp"

namespace {

constexpr int kRows = 200;
constexpr int kColumns = 136;
constexpr int kInnerPerRank = 264;

// Small integers, so that every sum is exact.
float a_at(int row, int k) { return static_cast<float>((row * 7 + k * k) % 9 - 4); }
float b_at(int k, int column) { return static_cast<float>((k * 5 + column * column) % 7 - 3); }

template <class Element>
std::vector<tg::bf16> matrix(int rows, int columns, Element element) {
  std::vector<tg::bf16> values(static_cast<std::size_t>(rows) * columns);
  for (int i = 0; i < rows * columns; ++i) values[i] = element(i / columns, i % columns);
  return values;
}

int count_wrong(const std::vector<float>& c, int inner) {
  int wrong = 0;
  for (int i = 0; i < kRows * kColumns; ++i) {
    float sum = 0;
    for (int k = 0; k < inner; ++k) sum += a_at(i / kColumns, k) * b_at(k, i % kColumns);
    wrong += c[i] != sum ? 1 : 0;
  }
  return wrong;
}

}  // namespace

int main() try {
  Ranks ranks;
  const tg::Stream stream(ranks.device());
  const int first = ranks.rank * kInnerPerRank;
  const auto a = stream.upload(matrix(kRows, kInnerPerRank, [&](int row, int k) { return a_at(row, first + k); }));
  const auto b =
      stream.upload(matrix(kInnerPerRank, kColumns, [&](int k, int column) { return b_at(first + k, column); }));
  const auto c = stream.alloc<float>(kRows * kColumns);
  const tg::Tensor a_slice(a, {kRows, kInnerPerRank});
  const tg::Tensor b_slice(b, {kInnerPerRank, kColumns});
  const tg::Tensor product(c, {kRows, kColumns});

  // Before the first collective: loading code waits for the GPU, where a collective may be waiting for this rank.
  const Matmul<> multiply;
  multiply.prepare(stream.device(), a_slice, b_slice, product);
  ranks.connect(stream.device());

  multiply(stream, stream.device().properties().multiprocessors, a_slice, b_slice, product);
  const char* collective = ranks.all_reduce(stream, c);
  const int wrong = count_wrong(stream.download(c), ranks.count * kInnerPerRank);
  std::printf("rank %d of %d on %s, with %s: %d wrong\n", ranks.rank, ranks.count, stream.device().name().c_str(),
              collective, wrong);
  ranks.finish();
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
