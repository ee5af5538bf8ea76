// Sorting and merging the rows of a tile on a GPU. The rows lie in shared memory, cut into chunks. A thread sorts a
// chunk in registers, and then fills it again from each merge of neighbouring runs.
#pragma once

#include "merging.hpp"

namespace tegula::detail {

/// The comparisons of Batcher's merge exchange, which sorts any number of items.
template <int COUNT>
struct Network {
  int size = 0;
  uint8_t low[COUNT * 8] = {}, high[COUNT * 8] = {};

  constexpr Network() {
    const int top = 1 << log2_ceil(COUNT) >> 1;
    for (int p = top; p > 0; p /= 2) {
      for (int q = 2 * top, distance = p, wanted = 0; q > p; q /= 2, distance = q - p, wanted = p) {
        for (int i = 0; i + distance < COUNT; ++i) {
          if ((i & p) != wanted) continue;
          low[size] = uint8_t(i);
          high[size++] = uint8_t(i + distance);
        }
      }
    }
  }
};

template <class T, class Less>
void put_in_order(T& a, T& b, const Less& less) {
  const T first = less(b, a) ? b : a;
  b = less(b, a) ? a : b;
  a = first;
}

template <bool STABLE, class T, int COUNT, class Less>
void sort_registers(T (&item)[COUNT], const Less& less) {
  if constexpr (STABLE) {  // only neighbours change places
    TG_ROLLED
    for (int round = 0; round < COUNT; round += 2) {
      TG_UNROLL
      for (int i = 0; i + 1 < COUNT; i += 2) put_in_order(item[i], item[i + 1], less);
      TG_UNROLL
      for (int i = 1; i + 1 < COUNT; i += 2) put_in_order(item[i], item[i + 1], less);
    }
  } else {
    constexpr Network<COUNT> kNetwork;
    TG_UNROLL
    for (int k = 0; k < kNetwork.size; ++k) put_in_order(item[kNetwork.low[k]], item[kNetwork.high[k]], less);
  }
}

/// A tile's rows in the arena, in chunks of at most MOST lanes. A chunk's length is odd, which keeps the threads of a
/// warp on different banks with no padding to step over.
template <class T, class S, int MOST>
class ChunkedRows {
 public:
  TG_CONSTANT(int, kExtent, S::extent(0));
  TG_CONSTANT(int, kRows, S::kLanes / kExtent);
  TG_CONSTANT(int, kItems, lesser(cdiv(int(kExtent), greater(1, kThreads / int(kRows))) | 1, MOST));
  TG_CONSTANT(int, kChunks, cdiv(int(kExtent), int(kItems)));  // to a row
  TG_CONSTANT(int, kPitch, kChunks* kItems);
  TG_CONSTANT(int, kTurns, cdiv(kRows* int(kChunks), int(kThreads)));  // chunks to a thread

  /// Only the first `count` lanes of each row take part.
  template <Layout L>
  ChunkedRows(const Held<T, S, L>& tile, int count)
      : image_(scratch<T, kRows* int(kPitch) + kItems + 1>()), count_(count) {
    barrier();
    each_vector<L>([&](int r, auto* at) {
      if (is_owner<L>()) copy_bytes(at, tile.reg + r, sizeof *at);
    });
    barrier();
  }

  Plain<T, S> lanes() const {
    Plain<T, S> tile{};
    each_vector<Plain<T, S>::kLayout>([&](int r, const auto* at) {
      const auto vector = *at;
      copy_bytes(tile.reg + r, &vector, sizeof vector);
    });
    return tile;
  }

  template <bool STABLE, class Less>
  void sort_chunks(const Less& less) {
    each_chunk([&](int /*turn*/, T* row, int chunk) {
      T* const mine = row + chunk * kItems;
      const int room = count_ - chunk * kItems;
      // No value need be greater than all, so a short chunk is filled with its own greatest.
      T item[kItems], greatest = mine[0];
      TG_UNROLL
      for (int k = 0; k < kItems; ++k) item[k] = mine[k];
      if (room < kItems) {
        TG_UNROLL
        for (int k = 1; k < kItems; ++k) {
          if (k >= room) item[k] = greatest;
          if (less(greatest, item[k])) greatest = item[k];
        }
      }
      sort_registers<STABLE>(item, less);
      TG_UNROLL
      for (int k = 0; k < kItems; ++k) mine[k] = item[k];
    });
    barrier();
  }

  /// Merges the two runs in each group of `chunks` chunks, a power of two. The first run has `run` lanes.
  template <class Less>
  void merge_runs(int chunks, int run, const Less& less) {
    T merged[kTurns][kItems] = {};  // undefined in idle threads, these would hold registers through outer loops
    each_chunk([&](int turn, const T* row, int chunk) {
      const int begin = (chunk & -chunks) * kItems;
      Merger<T, Less> merger(row, begin, lesser(begin + run, count_), lesser(begin + chunks * kItems, count_),
                             chunk * kItems - begin, less);
      TG_UNROLL
      for (int k = 0; k < kItems; ++k) merged[turn][k] = merger.next();
    });
    barrier();
    each_chunk([&](int turn, T* row, int chunk) {
      TG_UNROLL
      for (int k = 0; k < kItems; ++k) row[chunk * kItems + k] = merged[turn][k];
    });
    barrier();
  }

 private:
  template <class F>
  void each_chunk(const F& f) const {
    TG_UNROLL
    for (int turn = 0; turn < kTurns; ++turn) {
      const unsigned number = turn * kThreads + thread();
      const int row = kRows > 1 ? int(number / kChunks) : 0, chunk = int(number) - row * kChunks;
      if (row < kRows && chunk * kItems < count_) f(turn, image_ + row * kPitch, chunk);
    }
  }

  /// A sum over the bits of the index.
  static int place_of(int index) {
    constexpr int kShift = S::shift(1);
    return position_of<TG_SHAPE_OF(S::dims().without(0))>(index >> kShift) * kPitch + coordinate<S, 0>(index);
  }

  /// f(r, place) for each vector of real lanes that starts at register r. Only a single row is aligned for vectors.
  template <Layout L, class F>
  void each_vector(const F& f) const {
    constexpr int kRegisters = Held<T, S, L>::kRegisters, kAligned = kRows > 1 ? 1 : kExtent & -kExtent;
    constexpr int kWidth = lesser(lesser(~kRegisters & (kRegisters + 1), kAligned), lanes_at_once<T>());
    const int first = first_index<L>(thread());
    T* const mine = image_ + place_of(first);
    TG_UNROLL
    for (int r = 0; r < Held<T, S, L>::kCount; r += kWidth) {
      const int step = deposit<kRegisters>(r);
      if (is_real<S>(first | step)) f(r, reinterpret_cast<Vector<T, kWidth>*>(mine + place_of(step)));
    }
  }

  T* image_;
  int count_;
};

/// Without STABLE, equal lanes must be identical.
template <bool STABLE, class T, class S, Layout L, class Less>
Plain<T, S> sort_rows(const Held<T, S, L>& tile, const Less& less, int count) {
  using Rows = ChunkedRows<T, S, STABLE ? 17 : 33>;
  Rows rows(tile, count);
  rows.template sort_chunks<STABLE>(less);
  TG_ROLLED
  for (int chunks = 1; chunks * Rows::kItems < count; chunks *= 2) {
    rows.merge_runs(2 * chunks, chunks * Rows::kItems, less);
  }
  return rows.lanes();
}

template <class T, class S, Layout L, class Less>
Plain<T, S> merge_rows(const Held<T, S, L>& tile, int seam, const Less& less, int count) {
  using Rows = ChunkedRows<T, S, 33>;
  Rows rows(tile, count);
  rows.merge_runs(1 << log2_ceil(Rows::kChunks), seam, less);
  return rows.lanes();
}

}  // namespace tegula::detail
