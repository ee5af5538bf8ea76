// A kernel whose loads run ahead is compiled twice. The consumer's warps do its work. The producer's follow its control
// flow and addresses, and copy tiles to shared memory; there, everything else is left out or dead.
#pragma once

#include "plan.hpp"

namespace tegula::detail {

template <class T, class S, Layout L>
struct Held;

/// Barriers and shuffles are never dead code, so in the producer lanes do not change hands, unless an address needs it.
template <class T>
concept StaysPut = TG_PRODUCER != 0 && !(TG_PRODUCER_MOVES != 0 && Integer<T>);

/// Stands for what only the other role has. The runtime gives up on a role in whose code the marker is still alive.
template <class T>
struct Missing {
  TG_INLINED static T value([[maybe_unused]] int lane = 0) {
    uint64_t words[(sizeof(T) + 7) / 8] = {1};
#if TG_GPU
    char identity;  // so that no two are taken for equal
    TG_UNROLL
    for (uint64_t& word : words) asm("// tg.missing %0" : "=l"(word) : "l"(&identity), "r"(lane));
#endif
    if constexpr (Integer<T>) {
      return T(words[0]);
    } else {
      T result;
      copy_bytes(&result, words, sizeof result);
      return result;
    }
  }
};

template <class T, class S, Layout L>
struct Missing<Held<T, S, L>> {
  TG_INLINED static auto value() {
    Held<T, S, L> tile;
    // Floats reach an address or a branch only through a reduction or a cast, so their lanes need not differ.
    const T first = Missing<T>::value();
    TG_UNROLL
    for (int r = 0; r < tile.kCount; ++r) tile.reg[r] = Floating<T> ? first : Missing<T>::value(r);
    return tile;
  }
};

}  // namespace tegula::detail
