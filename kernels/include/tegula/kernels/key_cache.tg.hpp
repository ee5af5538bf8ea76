// Where attention finds a sequence's keys and values.
#pragma once
#include "wide.tg.hpp"

namespace tegula::kernels {

/// Of an array of [sequence or page, head, query or slot, element].
struct HeadStrides {
  int64_t outer, head, row, element;

  /// With ALIGNED, rows are contiguous and start at multiples of 16 bytes.
  template <bool ALIGNED, int D, class T>
  auto rows_of(T* array, const auto& at_outer, const auto& at_head, const auto& at_row) const {
    constexpr int kGrain = ALIGNED ? 16 / sizeof(T) : 1;
    return array + at_head * multiple_of<kGrain>(head) + at_outer * multiple_of<kGrain>(outer) +
           at_row * multiple_of<kGrain>(row) + arange<0, D>() * (ALIGNED ? 1 : element);
  }
};

/// The `count` keys of one shared head of one sequence, in blocks of BN. A head has SIZE elements, in a tile of D. A
/// page has SLOTS slots, and with 0 the cache is dense: each sequence has the page of its own number.
template <int SIZE, int D, int SLOTS, int BN, bool ALIGNED>
struct CachedKeys {
  const int32_t* table;
  int sequence, head, count, pages;

  auto exists(const auto& page) const { return cast<uint32_t>(page) < uint32_t(pages); }

  /// The addresses of a block of keys or values, and their mask.
  auto block_of(const auto* cache, HeadStrides strides, int block) const {
    const auto j = column(block * BN + arange<0, BN>());
    const auto in_head = arange<0, D>() < SIZE;
    if constexpr (SLOTS == 0) {
      return tuple(strides.rows_of<ALIGNED, D>(cache, sequence, head, j), j < count && in_head);
    } else {
      const auto page = load(table + j / SLOTS, j < count, -1);
      return tuple(strides.rows_of<ALIGNED, D>(cache, page, head, j % SLOTS), exists(page) && in_head);
    }
  }

  /// Starts to bring a block into L2, if a page's rows have no gaps between them.
  void prefetch_block(const auto* cache, HeadStrides strides, int block) const {
    constexpr int kSlots = SLOTS != 0 ? SLOTS : 1 << 30;
    for (int j = block * BN, end = min(j + BN, count); j < end && strides.row == SIZE; j += kSlots - j % kSlots) {
      const int page = SLOTS != 0 ? int(load(table + j / kSlots)) : sequence;
      const int64_t first = page * strides.outer + head * strides.head + int64_t{j % kSlots} * SIZE;
      prefetch(cache + (exists(page) ? first : 0), exists(page) ? min(end - j, kSlots - j % kSlots) * SIZE : 0);
    }
  }

  /// NaN if the cache lacks a page that is needed, and else 0. Each of the parts looks at some of the pages. One that
  /// the variant hides from every query may have been freed.
  float check_pages(const auto& seen, int part, int parts) const {
    float fault = 0;
    if constexpr (SLOTS != 0) {
      const auto is_needed = [&](int page) {
        return page < cdiv(count, SLOTS) && seen.judge(page * SLOTS, min(page * SLOTS + SLOTS, count) - 1).somewhere;
      };
      for (int first = part * 256; first < cdiv(count, SLOTS); first += parts * 256) {
        const auto needed = map(is_needed, first + arange<0, 256>());
        fault += sum(where(needed && !exists(load(table + first + arange<0, 256>(), needed)), not_a_number(), 0));
      }
    }
    return fault;
  }
};

}  // namespace tegula::kernels
