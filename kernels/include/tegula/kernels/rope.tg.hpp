#pragma once
#include "rotary.tg.hpp"

namespace tegula::kernels {

/// The cosines and sines of PAIRS pairs from `first` on, at a row of their tables. A row that they lack gives NaN.
template <int HEADS, int PAIRS, class W>
auto angles_at(const W* cosines, const W* sines, int64_t stride, int64_t rows, int64_t row, int64_t first,
               int64_t pairs) {
  auto j = first + arange<0, PAIRS>();
  // Every head reads the angles for itself, which costs less than passing them between threads.
  auto at = broadcast<HEADS, PAIRS>(row * stride + j);
  auto live = j < pairs && row >= 0 && row < rows;
  return tuple(load(cosines + at, live, not_a_number()), load(sines + at, live, not_a_number()));
}

/// Stores `turn(x, y)` for PAIRS pairs, from `first` on, of the heads that the columns `in` and `out` point to. A head
/// has 2 * pairs elements, and pair j is elements 2j and 2j + 1 if ADJACENT, else j and j + pairs.
template <int HEADS, int PAIRS, bool ADJACENT>
void turn_pairs(auto in, auto out, auto head_is_live, int64_t first, int64_t pairs, auto turn) {
  if constexpr (ADJACENT) {
    auto k = 2 * first + arange<0, 2 * PAIRS>();
    auto live = head_is_live && k < 2 * pairs;
    auto [x, y] = split(reshape<HEADS, PAIRS, 2>(load(in + k, live)));
    auto [u, v] = turn(x, y);
    store(out + k, reshape<HEADS, 2 * PAIRS>(join(u, v)), live);
  } else {
    auto j = first + arange<0, PAIRS>();
    auto live = head_is_live && j < pairs;
    auto x = load(in + j, live);
    auto y = load(in + pairs + j, live);
    auto [u, v] = turn(x, y);
    store(out + j, u, live);
    store<unordered>(out + pairs + j, v, live);
  }
}

/// {tokens, cdiv(heads, HEADS), cdiv(pairs, PAIRS)} programs. With no `positions`, token t is at position t.
template <class T, int HEADS, int PAIRS, bool ADJACENT>
void rope(const T* in, int64_t in_token, int64_t in_head, const Wide<T>* cosines, const Wide<T>* sines,
          int64_t angle_stride, int64_t angle_rows, const int32_t* positions, T* out, int64_t out_token,
          int64_t out_head, int64_t heads, int64_t pairs) {
  const int64_t t = program_id(Axis::X), first = program_id(Axis::Z) * PAIRS;
  const int64_t position = positions == nullptr ? t : load(positions + t);
  auto h = column(program_id(Axis::Y) * HEADS + arange<0, HEADS>());
  const auto angles = angles_at<HEADS, PAIRS>(cosines, sines, angle_stride, angle_rows, position, first, pairs);
  turn_pairs<HEADS, PAIRS, ADJACENT>(in + t * in_token + h * in_head, out + t * out_token + h * out_head, h < heads,
                                     first, pairs, [&](auto x, auto y) { return rotated(x, y, angles); });
}
TG_KERNEL(Rope, rope, HEADS = 16, PAIRS = 64, ADJACENT = false);

/// {tokens, cdiv(heads, HEADS) + 2 * cdiv(shared_heads, HEADS), cdiv(pairs, PAIRS)} programs. Along Y, they turn the
/// queries in place, turn the keys into their cache, and copy the values into theirs.
template <class T, class Cached, int HEADS, int PAIRS, bool ADJACENT>
void rope_and_append(T* q, int64_t q_token, int64_t q_head, const T* k, int64_t k_token, int64_t k_head, const T* v,
                     int64_t v_token, int64_t v_head, const Wide<T>* cosines, const Wide<T>* sines,
                     int64_t angle_stride, int64_t angle_rows, const int32_t* positions, const int32_t* slots,
                     Cached* key_cache, Cached* value_cache, int64_t page_stride, int64_t head_stride,
                     int64_t slot_stride, int64_t pages, int page_size, const float* key_scales,
                     const float* value_scales, int heads, int shared_heads, int64_t pairs, bool constant_tables) {
  start_next_launch();
  if (!constant_tables) await_previous_launch();
  const int64_t t = program_id(Axis::X), first = program_id(Axis::Z) * PAIRS;
  const int64_t position = positions == nullptr ? t : load(positions + t);
  const int slot = int(load(slots + t));
  const int block = int(program_id(Axis::Y)), keys_from = cdiv(heads, HEADS);
  const int values_from = keys_from + cdiv(shared_heads, HEADS);
  const bool is_query = block < keys_from, is_value = block >= values_from;
  auto h = column((block - (is_query ? 0 : is_value ? values_from : keys_from)) * HEADS + arange<0, HEADS>());

  const auto angles = angles_at<HEADS, PAIRS>(cosines, sines, angle_stride, angle_rows, position, first, pairs);
  const auto turned = [&](auto x, auto y) { return rotated(x, y, angles); };
  await_previous_launch();
  if (is_query) {
    auto head = q + t * q_token + h * q_head;
    return turn_pairs<HEADS, PAIRS, ADJACENT>(head, head, h < heads, first, pairs, turned);
  }
  auto place = slot / page_size * page_stride + slot % page_size * slot_stride + h * head_stride;
  auto live = h < shared_heads && slot >= 0 && slot / page_size < pages;
  const float* const scales = is_value ? value_scales : key_scales;
  auto factor = 1 / load(scales + broadcast<HEADS, PAIRS>(h), h < shared_heads && scales != nullptr, 1);
  if (is_value) {
    turn_pairs<HEADS, PAIRS, false>(v + t * v_token + h * v_head, value_cache + place, live, first, pairs,
                                    [&](auto x, auto y) { return tuple(x * factor, y * factor); });
  } else {
    turn_pairs<HEADS, PAIRS, ADJACENT>(k + t * k_token + h * k_head, key_cache + place, live, first, pairs,
                                       [&](auto x, auto y) { return turned(x * factor, y * factor); });
  }
}
TG_KERNEL(RopeAndAppend, rope_and_append, HEADS = 8, PAIRS = 64, ADJACENT = false);

}  // namespace tegula::kernels
