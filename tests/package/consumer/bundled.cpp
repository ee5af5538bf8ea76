// Runs from a linked bundle, with no compiler.
#include <tegula/tegula.hpp>

#include "scale.tg.hpp"

int main() {
  const tg::Stream stream(tg::Device::cpu());
  const auto x = stream.upload(std::vector<float>{3});
  app::Scale<float>()(stream, 1, x, 2, 1);
  return stream.download(x)[0] == 6 + kStep && tg::compile_counts().compiled == 0 ? 0 : 1;
}
