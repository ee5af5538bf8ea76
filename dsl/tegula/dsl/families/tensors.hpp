// names: Tiled
// Arrays with extents and strides, cut in tiles.
#pragma once

#include "../matrix/tensor_state.hpp"
#include "atomics.hpp"
#include "ranges.hpp"
#include "unrolled.hpp"
#if TG_HOPPER
#include "../matrix/bulk_store.hpp"
#endif
#if TG_ROLES
#include "../matrix/ahead.hpp"
#endif

namespace tegula {
namespace detail {

/// Only a parameter has a map for the copy engine.
template <template <class, int...> class Array>
concept Mapped = Same<Array<int, 1, 1>, Tiled<int, 1, 1>>;

template <class T, int FIRST, int... REST>
Tiled<T, REST...> without_first_axis(const Tiled<T, FIRST, REST...>& tensor) {
  static_assert(FIRST == 1 && sizeof...(REST) >= 2, "[] drops a leading axis whose tile extent is 1, and leaves two");
  return {tensor.view_};
}

template <template <class, int...> class Array, class S, class T, class V>
constexpr bool suits_the_engine() {
#if TG_HOPPER && TG_BULK_STORES && !TG_PRODUCER
  using Matrix = Shape<S::extent(1), S::extent(0)>;
  if constexpr (Mapped<Array> && HeldWhole<V, Matrix> && box_for<S, T>().rows != 0)
    return suits_bulk_store<T, Matrix, V::kLayout>();
#endif
  return false;
}

template <bool ADD, unsigned HINTS, class S, class T, class V>
void store_in_bulk([[maybe_unused]] const TensorState<T>& tensor, [[maybe_unused]] const TilePlace& place,
                   [[maybe_unused]] const V& value) {
#if TG_HOPPER
  if constexpr ((HINTS & unordered) == 0) {
    keep_order<T*>();
    order_bulk_accesses();
  }
  store_boxes<ADD>(first_box<S>(tensor, place), cast<T>(value));
#endif
}

/// The last of some arguments, and a tile's place from those before it.
template <class S, class I, class V, class F>
void with_place(const F& f, I i, const V& value) {
  f(tile_place<S>(i), value);
}
template <class S, class I, class J, class V, class F>
void with_place(const F& f, I i, J j, const V& value) {
  f(tile_place<S>(i, j), value);
}
template <class S, class I, class J, class K, class V, class F>
void with_place(const F& f, I i, J j, K k, const V& value) {
  f(tile_place<S>(i, j, k), value);
}
template <class S, class I, class J, class K, class M, class V, class F>
void with_place(const F& f, I i, J j, K k, M m, const V& value) {
  f(tile_place<S>(i, j, k, m), value);
}

/// The entry point's temporary. It states the launch's facts, and ends the program's stores.
template <int FACT, class Tensor>
struct OpenTensor;
template <int FACT, class T, int... TILE>
struct OpenTensor<FACT, Tiled<T, TILE...>> {
  const TensorArgument& argument;

  operator Tiled<T, TILE...>() const {
    constexpr int64_t kWhole = -int64_t(16 / sizeof(T));
    TensorState<T> view{static_cast<T*>(argument.data), {}, {}, &argument, FACT, {}};
    static_for<0, sizeof...(TILE)>([&]<int BACK>() {  // A trace does not unroll loops.
      view.extents[BACK] = argument.extents[BACK] & (FACT == kWholeRows && BACK == 0 ? kWhole : -1);
      view.strides[BACK] = FACT == kAnyTensor ? argument.strides[BACK]
                           : BACK == 0        ? 1
                                              : argument.strides[BACK] & kWhole;
#if TG_GPU
      if constexpr (FACT != kAnyTensor) view.extents[BACK] = unsigned(view.extents[BACK]) & 0x7fffffff;
#endif
    });
#if TG_TRACE
    if constexpr (FACT != kAnyTensor) view.data = reinterpret_cast<T*>(reinterpret_cast<int64_t>(view.data) & -16);
#elif TG_GPU
    if constexpr (FACT != kAnyTensor) __builtin_assume((reinterpret_cast<int64_t>(view.data) & 15) == 0);
#endif
#if TG_GPU && TG_TMA
    // The engine would otherwise fetch each map from memory in turn, when it first needs it.
    if constexpr (FACT != kAnyTensor && (TG_HOPPER || Same<T, const T>)&&box_for<Shape<TILE...>, T>().rows != 0) {
      if (thread() == 0) prefetch_map(&argument);
    }
#endif
    return {view};
  }

#if TG_HOPPER && !TG_PRODUCER
  ~OpenTensor() {
    if constexpr (!Same<T, const T>) wait_for_box_reads<0>();
  }
#endif
};

}  // namespace detail

/// A kernel's parameter: an array of rank 2 to 4 with any strides, cut in tiles of these extents.
template <class T, int... TILE>
struct Tiled {
  static_assert(sizeof...(TILE) >= 2 && sizeof...(TILE) <= 4, "a Tiled has 2 to 4 axes: use a pointer for one");
  static_assert(!detail::Record<T> || detail::Complex<detail::Pointee<T*>>,
                "a Tiled holds numbers: pass structs by a pointer, and make a `view` of it");

  /// The array of one rank less at this index of a leading axis whose tile extent is 1. Out of range, it has no rows.
  auto operator[](int64_t index) const {
    auto inner = detail::without_first_axis(*this);
    inner.view_.data += index * view_.strides[sizeof...(TILE) - 1];
    inner.view_.outer[(sizeof...(TILE) - 3) & 1] = detail::box_coordinate(index, 1);
    if (uint64_t(index) >= uint64_t(view_.extents[sizeof...(TILE) - 1])) inner.view_.extents[1] = 0;
    return inner;
  }

  detail::TensorState<T> view_;  // not for users
};

/// A tensor's elements along an axis, and its tiles.
template <int AXIS, template <class, int...> class Array, class T, int... TILE>
requires detail::AnyTensor<Array<T, TILE...>> int64_t extent(const Array<T, TILE...>& tensor) {
  return tensor.view_.extents[detail::Back<detail::Shape<TILE...>, AXIS>::kValue];
}
template <int AXIS, template <class, int...> class Array, class T, int... TILE>
requires detail::AnyTensor<Array<T, TILE...>> int64_t tile_count(const Array<T, TILE...>& tensor) {
  using S = detail::Shape<TILE...>;
  return detail::blocks_in<S::extent(detail::Back<S, AXIS>::kValue)>(extent<AXIS>(tensor));
}

/// Tile (i, j, ...). What lies outside the tensor is 0.
template <unsigned HINTS = 0, template <class, int...> class Array, class T, int... TILE, class... I>
requires detail::AnyTensor<Array<T, TILE...>>
auto load(const Array<T, TILE...>& tensor, I... index) {
  using S = detail::Shape<TILE...>;
  const detail::TilePlace place = detail::tile_place<S>(index...);
  const auto lanes = detail::lanes_of<S>(tensor.view_, place);
#if TG_ROLES
  using P = decltype(lanes.first);
  if constexpr (detail::AheadOf<HINTS, P>::kRing >= 0 && detail::Mapped<Array>) {
    using Fetched = detail::FetchedTile<HINTS, detail::Pointee<T*>, S>;
    return detail::load_ahead<detail::AheadOf<HINTS, P>, detail::Loaded<HINTS, P>>(Fetched{tensor.view_, place},
                                                                                   detail::Absent{});
  } else
#endif
    return load<HINTS>(lanes.first, lanes.second);
}

/// store(tensor, i, j, ..., value) writes what lies inside the tensor.
template <unsigned HINTS = 0, template <class, int...> class Array, class T, int... TILE, class... Rest>
requires detail::AnyTensor<Array<T, TILE...>>
void store(const Array<T, TILE...>& tensor, const Rest&... rest) {
  using S = detail::Shape<TILE...>;
  static_assert(!detail::Same<T, const T>, "store cannot write a tensor of const");
  static_assert(sizeof...(Rest) == S::kRank + 1, "store takes the tensor, one tile index for each axis, and the value");
  detail::with_place<S>(
      [&]<class V>(const detail::TilePlace& place, const V& value) {
        if constexpr (detail::suits_the_engine<Array, S, T, V>()) {
          detail::store_in_bulk<false, HINTS, S>(tensor.view_, place, value);
        } else {
          const auto lanes = detail::lanes_of<S>(tensor.view_, place);
          store<HINTS>(lanes.first, value, lanes.second);
        }
      },
      rest...);
}

/// load(tensor, {row, column}) is the tile whose first element is there, wherever that is. The edges, one for
/// all the axes or one for each, say what lies outside.
template <unsigned HINTS = 0, template <class, int...> class Array, class T, int... TILE, class... Edges>
requires detail::AnyTensor<Array<T, TILE...>> TG_INLINED auto load(const Array<T, TILE...>& tensor,
                                                                   const int64_t (&first)[sizeof...(TILE)],
                                                                   Edges... edges) {
  const auto lanes = detail::lanes_from<detail::Shape<TILE...>>(tensor.view_, first, edges...);
  return load<HINTS>(lanes.first, lanes.second);
}

template <unsigned HINTS = 0, template <class, int...> class Array, class T, int... TILE, class V>
requires detail::AnyTensor<Array<T, TILE...>> TG_INLINED void store(const Array<T, TILE...>& tensor,
                                                                    const int64_t (&first)[sizeof...(TILE)],
                                                                    const V& value) {
  const auto lanes = detail::lanes_from<detail::Shape<TILE...>>(tensor.view_, first);
  store<HINTS>(lanes.first, value, lanes.second);
}

/// atomic_add(tensor, i, j, ..., value) adds to what lies inside the tensor. It is relaxed, and gives no old values.
template <unsigned HINTS = 0, template <class, int...> class Array, class T, int... TILE, class... Rest>
requires detail::AnyTensor<Array<T, TILE...>>
void atomic_add(const Array<T, TILE...>& tensor, const Rest&... rest) {
  using S = detail::Shape<TILE...>;
  static_assert(sizeof...(Rest) == S::kRank + 1, "atomic_add takes the tensor, an index for each axis, and the value");
  detail::with_place<S>(
      [&]<class V>(const detail::TilePlace& place, const V& value) {
        if constexpr (detail::Same<T, float> && detail::suits_the_engine<Array, S, T, V>()) {
          detail::store_in_bulk<true, HINTS, S>(tensor.view_, place, value);
        } else {
          const auto lanes = detail::lanes_of<S>(tensor.view_, place);
          atomic_add<(HINTS & unordered) | relaxed | discard>(lanes.first, value, lanes.second);
        }
      },
      rest...);
}

/// This program's share of a tensor's tiles, for any grid, in an order that lets neighbours share operands in L2:
/// for (auto [i, j] : tiles(c)). With more axes there are more indices. A launch refuses 2^32 tiles.
/// The programs of a cluster get tiles that lie one below another, of which the last may be past the edge.
template <template <class, int...> class Array, class T, int... TILE>
requires detail::AnyTensor<Array<T, TILE...>>
auto tiles(const Array<T, TILE...>& tensor) {
  constexpr int kRank = sizeof...(TILE), kRows = detail::Shape<TILE...>::extent(1);
  constexpr unsigned kBand = detail::greater(1, 2048 / kRows / TG_CLUSTER) * TG_CLUSTER;
  const auto rows = (unsigned(tile_count<-2>(tensor)) + (TG_CLUSTER - 1)) / TG_CLUSTER * TG_CLUSTER;
  const auto columns = unsigned(tile_count<-1>(tensor));
  const auto inner = unsigned(kRank > 2 ? tile_count<(kRank > 2 ? -3 : 0)>(tensor) : 1);
  const unsigned band = rows < kBand ? rows : kBand;  // so that a band's tiles can be counted in 32 bits
  const int64_t layers = inner * (kRank > 3 ? tile_count<0>(tensor) : 1);
  return detail::across_the_grid(layers * rows * columns, [=](int64_t number) {
    const unsigned layer = kRank > 2 ? detail::quotient(unsigned(number), rows * columns) : 0;
    const auto cell = detail::cell_in_bands(unsigned(number) - layer * rows * columns, rows, columns, band);
    if constexpr (kRank == 2) {
      return tuple<int64_t, int64_t>(cell);
    } else if constexpr (kRank == 3) {
      return tuple<int64_t, int64_t, int64_t>(layer, cell.first, cell.second);
    } else {
      return tuple<int64_t, int64_t, int64_t, int64_t>(layer / inner, layer % inner, cell.first, cell.second);
    }
  });
}

}  // namespace tegula
