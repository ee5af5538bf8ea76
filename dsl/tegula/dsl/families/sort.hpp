// names: sort merge
// Sorting along the last axis, and merging two sorted runs.
#pragma once

#include "keys.hpp"
#if TG_CPU
#include "../sort_cpu.hpp"
#else
#include "../sort_gpu.hpp"
#endif

namespace tegula {
namespace detail {

inline int count_within(int64_t count, int most) { return count < 0 ? 0 : count < most ? int(count) : most; }

/// Gives arrange(tile, less, count) a tile in registers: of keys, or of entries if x is tuple(keys, values).
template <class X, class Less, class F>
auto arranged(const X& x, const Less& less, int64_t count, const F& arrange) {
  if constexpr (AnyTuple<X>) {
    static_assert(
        !requires { x.third; }, "keys carry one tile of values: carry an arange, and gather the others");
    using E = KeyValue<ElementOf<decltype(x.first)>, ElementOf<decltype(x.second)>>;
    const auto entries = arranged(each_lane(
                                      [](auto key, auto value) {
                                        return E{key, value};
                                      },
                                      x.first, x.second),
                                  ByKey<Less>{less}, count, arrange);
    return tuple(each_lane([](const E& entry) { return entry.key; }, entries),
                 each_lane([](const E& entry) { return entry.value; }, entries));
  } else {
    static_assert(AnyTile<X>, "a plain number has no axis to sort along");
    constexpr int kExtent = ShapeOf<X>::extent(0);
    return arrange(held_as<ElementOf<X>>(x), less, count_within(count, kExtent));
  }
}

}  // namespace detail

/// Each row in rising order. Equal lanes keep their order, but for floats alone in the library's orders, where -0 is
/// under 0. With tuple(keys, values), the result is such a tuple. Given a `count`, only that many lanes of each row are
/// sorted, in less time, and the others are unspecified.
template <class X, class Less = Ascending>
auto sort(const X& x, const Less& less = {}, int64_t count = detail::kNoLimit) {
  using namespace detail;
  using T = ElementOf<X>;
  constexpr bool kOfNumbers = AnyTile<X> && (Same<Less, Ascending> || Same<Less, Descending>);
  if constexpr (kOfNumbers && Floating<T>) {
    const auto codes = sort(each_lane([](T lane) { return RisingBits<T>::encode(lane); }, x), less, count);
    return each_lane([](Unsigned<sizeof(T)> code) { return RisingBits<T>::decode(code); }, codes);
  } else {
    return arranged(x, less, count, [](const auto& tile, const auto& before, int lanes) {
      return sort_rows<!kOfNumbers>(tile, before, lanes);
    });
  }
}

/// `sort`, for rows whose lanes [0, seam) and [seam, count) are each in order already. Equal lanes keep their order.
template <class X, class Less = Ascending>
auto merge(const X& x, int64_t seam, const Less& less = {}, int64_t count = detail::kNoLimit) {
  return detail::arranged(x, less, count, [seam](const auto& tile, const auto& before, int lanes) {
    return detail::merge_rows(tile, detail::count_within(seam, lanes), before, lanes);
  });
}

}  // namespace tegula
