// Rows of a table, chosen by an index, by the algorithm of Liger-Kernel's embedding.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int D>
void embedding(const T* table, const int* index, T* out, int count) {
  auto i = program_id(0) * BM + arange<0, BM>();
  auto j = program_id(1) * BN + arange<0, BN>();
  auto rows = load(index + i, i < count, 0);
  auto live = column(i < count) & (j < D);
  store(out + (column(i) * D + j), load(table + (column(rows) * D + j), live, 0.0), live);
}
TG_KERNEL(Embedding, embedding, BM = 128, BN = 128, D = 4096);

}  // namespace ported
