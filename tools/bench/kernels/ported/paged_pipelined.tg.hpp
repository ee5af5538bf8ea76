// paged.tg.hpp with the same addresses in an explicit pipeline, and otherwise unchanged.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int TILE, int HEADS, int PER_KV, int PAGE, int D, int STAGES>
void paged_pipelined(T* out, const T* q, const T* keys, const T* values, const int* tables, const int* lengths,
                     const int* starts, float scale, int sequences, int64_t stride_table, int64_t stride_qt,
                     int64_t stride_qh, int64_t stride_kp, int64_t stride_kt, int64_t stride_kh) {
  constexpr int BQ = BM / PER_KV;
  auto block = program_id(0), kv_head = program_id(1);
  int left = 0, right = sequences;
  while (left < right) {
    int mid = (left + right) / 2;
    if (load(starts + mid) / BQ + mid <= block) {
      left = mid + 1;
    } else {
      right = mid;
    }
  }
  auto seq = left - 1;
  auto begin = load(starts + seq);
  auto local = block - (begin / BQ + seq);
  auto queries = load(starts + seq + 1) - begin;
  if (local * BQ >= queries) return;
  auto r = arange<0, BM>();
  auto d = arange<0, D>();
  auto t = arange<0, TILE>();
  auto position = local * BQ + r / PER_KV;
  auto head = kv_head * PER_KV + r % PER_KV;
  auto offset = column(begin + position) * stride_qt + column(head) * stride_qh + d;
  auto row_live = column(position < queries) & column(head < HEADS);
  auto query = load(q + offset, row_live, 0.0);
  auto top = full<float, BM>(-infinity<float>);
  auto total = full<float, BM>(1.0);
  auto acc = zeros<float, BM, D>();
  auto length = load(lengths + seq);
  auto context = length - queries;
  auto reach = min(context + local * BQ + (BM - 1) / PER_KV + 1, length);
  auto pages = pipeline<STAGES>(cdiv(reach, TILE), [&](int step) {
    auto at = step * TILE + t;
    auto page = cast<int64_t>(load(tables + seq * stride_table + at / PAGE));
    auto v_offset = column(page) * stride_kp + kv_head * stride_kh + d + column(at % PAGE) * stride_kt;
    auto k_offset = page * stride_kp + kv_head * stride_kh + column(d) + at % PAGE * stride_kt;
    return tuple(fetch(keys + k_offset, at < reach), fetch(values + v_offset, column(at < reach)));
  });
  for (auto [k, v] : pages) {
    auto at = pages.step() * TILE + t;
    auto s = zeros<float, BM, TILE>();
    s += scale * dot(query, k);
    s = where(row_live & (at < context + column(position) + 1), s, -infinity<float>);
    auto next = max(top, max<1>(s));
    next = where(next > -infinity<float>, next, 0.0);
    auto p = exp(s - column(next));
    auto alpha = exp(top - next);
    acc = acc * column(alpha);
    total = total * alpha + sum<1>(p);
    top = next;
    acc += dot(cast<T>(p), v);
  }
  acc = acc / column(total);
  store(out + offset, acc, row_live);
}
TG_KERNEL(PagedPipelined, paged_pipelined, BM = 128, TILE = 64, HEADS = 32, PER_KV = 4, PAGE = 16, D = 128, STAGES = 3);

}  // namespace ported
