#pragma once
#include <tegula/dsl.hpp>

namespace structs {

struct Pixel {
  unsigned char key, rest[2];
};
struct Point {
  float key, rest[2];
};
struct alignas(16) Body {
  float key, rest[3];
};
struct Particle {
  int key;
  float rest[6];
};
struct Padded {
  short key;
  double rest[1];
};

/// Reads and changes members in each way, and moves whole structs between threads.
template <class S, int BLOCK>
void rework(const S* in, S* out, S* flipped, double* keys, int n) {
  using namespace tg;
  using Key = decltype(S::key);
  auto i = program_id(0) * BLOCK + arange<0, BLOCK>();
  auto each = load(in + i, i < n);
  store(flipped + i, flip(each));
  store(keys + i, member<&S::key>(each) + load(member<&S::key>(in + i), i < n), i < n);
  set_member<&S::key>(each, cast<Key>(member<&S::key>(each) + 1));
  const auto doubled = [](S one) {
    one.rest[0] *= 2;
    return one;
  };
  store(out + i, where(i % 3 == 0, each, map(doubled, each)), i < n);
}
TG_KERNEL(Rework, rework, BLOCK = 512);

}  // namespace structs
