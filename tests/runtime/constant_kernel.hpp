// The smallest kernels, for tests that are about something else.
#pragma once
#include <string>
#include <tegula/tegula.hpp>

namespace tegula::test {

/// What a kernel that takes one `int*` writes there.
inline int result_of(const DynamicKernel& kernel, Device device = Device::cpu()) {
  const Stream stream(device);
  const auto out = stream.alloc<int>(1);
  kernel.launch(stream, 1, {out});
  return stream.download(out)[0];
}

inline DynamicKernel constant_kernel(int value) {
  return {Source::string("template <int VALUE> void constant(int* out) { tg::store(out, VALUE); }"),
          "constant",
          {{"VALUE", std::to_string(value)}}};
}

}  // namespace tegula::test
