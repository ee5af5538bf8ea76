// The smallest whole program. `tools/dev compile-time` measures how long the host takes to compile it.
#include <tegula/tegula.hpp>
#include <vector>

#include "vector_add.tg.hpp"

int main() {
  const int n = 1000;
  const int block = 128;
  const std::vector<float> xs(n, 1.5F);
  const std::vector<float> ys(n, 2.0F);

  tg::Stream stream;
  auto x = stream.upload(xs);
  auto y = stream.upload(ys);
  auto out = stream.alloc<float>(n);
  VectorAdd<float> add({.BLOCK = block});
  add(stream, tg::cdiv(n, block), x, y, out, n);
  std::vector<float> sums = stream.download(out);
  return sums == std::vector<float>(n, 3.5F) ? 0 : 1;
}
