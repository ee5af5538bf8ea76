// names: tiles chunks swizzle2d
// Loops that hand a program its indices and their mask, so that nobody writes index formulas.
#pragma once

#include "../axes.hpp"
#include "../grid.hpp"

namespace tegula {
namespace detail {

/// make(k) for k = first, first + step, ... while k < count.
template <class Make>
struct Steps {
  int64_t at, step, count;
  Make make;

  Steps begin() const { return *this; }
  Absent end() const { return {}; }
  bool operator!=(Absent /*end*/) const { return at < count; }
  void operator++() { at += step; }
  auto operator*() const { return make(at); }
};

template <class Make>
Steps<Make> one_after_another(int64_t count, const Make& make) {
  return {0, 1, count, make};
}

/// The programs of a GPU take turns, so that those which run together read adjacent memory. The CPU's run one after
/// another, and each gets one stretch.
template <class Make>
Steps<Make> across_the_grid(int64_t count, const Make& make) {
  // A grid has under 2^31 programs.
  const unsigned mine = (program(0) + programs(0) * (program(1) + programs(1) * program(2))) * TG_CLUSTER + member();
  const unsigned all = programs(0) * programs(1) * programs(2) * TG_CLUSTER;
#if TG_CPU
  const int64_t each = count / all, longer = count % all, first = each * mine + (mine < longer ? mine : longer);
  return {first, 1, first + each + int(mine < longer), make};
#else
  return {mine, all, count, make};
#endif
}

template <int BLOCK>
int64_t blocks_in(int64_t count) {
  return count > 0 ? int64_t((uint64_t(count) + (BLOCK - 1)) / BLOCK) : 0;
}

template <int BLOCK>
auto block_maker(int64_t count) {
  return [count](int64_t k) {
    const auto i = k * BLOCK + arange<0, BLOCK>();
    return tuple(i, i < count);
  };
}

/// For a quotient that is often 0. A GPU divides slowly, and a program's first load waits for its tile's place.
template <class T>
T quotient(T count, T each) {
  return count < each ? 0 : count / each;
}

/// The k-th cell of a rows x columns grid that is walked in bands of `band` rows, down each column of a band in turn.
template <class T>
tuple<T, T> cell_in_bands(T k, T rows, T columns, T band) {
  const T top = quotient(k, band * columns) * band, within = k - top * columns;
  const T height = rows - top < band ? rows - top : band;
  return {top + within % height, within / height};
}

}  // namespace detail

/// This program's share of [0, count), for any grid: for (auto [i, live] : tiles<BLOCK>(count)).
template <int BLOCK>
auto tiles(int64_t count) {
  return detail::across_the_grid(detail::blocks_in<BLOCK>(count), detail::block_maker<BLOCK>(count));
}

/// The same in two dimensions: for (auto [i, j, live] : tiles<ROWS, COLUMNS>(rows, columns)). `i` is a column.
template <int ROWS, int COLUMNS>
auto tiles(int64_t rows, int64_t columns) {
  const int64_t across = detail::blocks_in<COLUMNS>(columns);
  return detail::across_the_grid(detail::blocks_in<ROWS>(rows) * across, [=](int64_t k) {
    const auto i = column(k / across * ROWS + arange<0, ROWS>());
    const auto j = k % across * COLUMNS + arange<0, COLUMNS>();
    return tuple(i, j, i < rows && j < columns);
  });
}

/// All of [0, count) in order, in this program alone: for (auto [i, live] : chunks<BLOCK>(count)).
template <int BLOCK>
auto chunks(int64_t count) {
  return detail::one_after_another(detail::blocks_in<BLOCK>(count), detail::block_maker<BLOCK>(count));
}

/// Renumbers cell (i, j) so that row-major order walks down bands of `band` rows, and neighbours share operands in L2.
inline tuple<int64_t, int64_t> swizzle2d(int64_t i, int64_t j, int64_t rows, int64_t columns, int64_t band) {
  return detail::cell_in_bands(i * columns + j, rows, columns, band);
}

}  // namespace tegula
