// RoPE's rotation, and RoPE with the append to a cache as the epilogue of a projection.
#pragma once
#include "wide.tg.hpp"

namespace tegula::kernels {

/// The pairs (x, y), turned by the angles of tuple(cosines, sines).
auto rotated(const auto& x, const auto& y, const auto& angles) {
  const auto& [c, s] = angles;
  return tuple(x * c - y * s, x * s + y * c);
}

/// The other arguments of `rope_and_append`, for a projection whose features are the heads of q, k and v in turn.
struct RopeTables {
  const float *cosines, *sines;
  const int32_t *positions, *slots;
  void *key_cache, *value_cache;
  int64_t angle_stride, angle_rows, page_stride, head_stride, slot_stride, pages;
  int page_size, heads, shared_heads;
  bool are_constant;
};

/// The epilogue of the program that makes ROWS features of a head of SIZE elements, and has `before` others before it.
/// Its features are whole pairs, whose elements lie side by side in its tile.
template <int SIZE, bool ADJACENT, int ROWS>
struct RopeEpilogue {
  const RopeTables& tables;
  int before;

  int head() const { return before / SIZE; }
  auto elements() const {
    const auto r = arange<0, ROWS>();
    if constexpr (ADJACENT) return before % SIZE + r;
    if constexpr (!ADJACENT) return before % SIZE / 2 + r / 2 + r % 2 * (SIZE / 2);
  }
  auto features() const { return head() * SIZE + elements(); }

  /// The angles and the slots of a column of tokens.
  auto look_up(const auto& token, const auto& is_token) const {
    if (!tables.are_constant) await_previous_launch();
    const auto position = load(tables.positions + token, is_token && tables.positions != nullptr, cast<int>(token));
    const auto at = position * tables.angle_stride + before % SIZE / 2 + arange<0, ROWS / 2>();
    const auto live = position >= 0 && position < tables.angle_rows;
    return tuple(load(tables.cosines + at, live, not_a_number()), load(tables.sines + at, live, not_a_number()),
                 load(tables.slots + token, is_token, -1));
  }

  /// Appends keys and values to their caches, and gives what the projection's own output gets.
  template <class T, int TOKENS>
  auto finish(const auto& sums, const auto& looked_up) const {
    const auto& [cosines, sines, slot] = looked_up;
    const auto plain = cast<float>(cast<T>(sums));  // A launch of its own would get them rounded too.
    const auto [x, y] = split(reshape<TOKENS, ROWS / 2, 2>(plain));
    const auto [u, v] = rotated(x, y, tuple(cosines, sines));
    const auto turned = reshape<TOKENS, ROWS>(join(u, v));
    const int cached = head() - tables.heads;
    const bool is_value = cached >= tables.shared_heads;
    T* const cache = static_cast<T*>(is_value ? tables.value_cache : tables.key_cache) +
                     (is_value ? cached - tables.shared_heads : cached) * tables.head_stride;
    const auto page = slot / tables.page_size;
    store<unordered>(cache + page * tables.page_stride + slot % tables.page_size * tables.slot_stride + elements(),
                     where(is_value, plain, turned), cached >= 0 && slot >= 0 && page < tables.pages);
    return where(cached < 0, turned, plain);
  }
};

}  // namespace tegula::kernels
