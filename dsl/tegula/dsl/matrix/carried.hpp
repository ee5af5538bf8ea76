// Fragments that one step of a pipeline reads from shared memory for the next.
#pragma once

#include "../layout.hpp"

namespace tegula::detail {

/// They serve only the very next step, and only a product of the form that read them. In a loop of one product the
/// optimiser reduces all this to a flag.
struct CarriedFragments {
  unsigned words[20] = {};
  uint64_t for_this_step = 0, for_next_step = 0;  // a product's form, or 0

  /// What decides a thread's fragments of a slot's two tiles, where the sums lie as L. It is never 0.
  template <Layout L>
  static uint64_t form_of(bool left_is_first, bool right_is_first, bool left_transposed, bool right_transposed) {
    static_assert(L != 0 && L << 4 >> 4 == L);
    return L << 4 | (left_is_first ? 8 : 0) | (right_is_first ? 4 : 0) | (left_transposed ? 2 : 0) |
           (right_transposed ? 1 : 0);
  }

  template <class Fragments>
  TG_INLINED bool take(uint64_t form, Fragments& fragments) const {
    if (form != for_this_step) return false;
    copy_bytes(&fragments, words, sizeof fragments);
    return true;
  }
  template <class Fragments>
  TG_INLINED void give(uint64_t form, const Fragments& fragments) {
    copy_bytes(words, &fragments, sizeof fragments);
    for_this_step = 0;
    for_next_step = form;
  }
  TG_INLINED void end_step() {
    for_this_step = for_next_step;
    for_next_step = 0;
  }
};

}  // namespace tegula::detail
