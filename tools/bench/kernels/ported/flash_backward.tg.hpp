// The gradients of causal attention's keys and values, by FlashAttention-2's algorithm. A program keeps BN keys and
// walks down the queries that see them. `lse` is each query's log-sum-exp, and `delta` the sum of its output times
// `dout`.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BM, int BN, int D>
void flash_backward(const T* q, const T* k, const T* v, const T* dout, const float* lse, const float* delta, T* dk,
                    T* dv, float scale, int heads, int length, int stride_qb, int stride_qh, int stride_qt,
                    int stride_qd, int stride_kb, int stride_kh, int stride_kt, int stride_kd, int stride_lb,
                    int stride_lh) {
  auto b = program_id(1) / heads;
  auto h = program_id(1) % heads;
  auto first = program_id(0) * BN / BM * BM;
  auto j = program_id(0) * BN + arange<0, BN>();
  auto r = arange<0, BM>();
  auto d = arange<0, D>();
  auto kv_offset = b * stride_kb + h * stride_kh + column(j) * stride_kt + d * stride_kd;
  auto key = load(k + kv_offset, column(j) < length, 0.0);
  auto value = load(v + kv_offset, column(j) < length, 0.0);
  q += b * stride_qb + h * stride_qh;
  dout += b * stride_qb + h * stride_qh;
  lse += b * stride_lb + h * stride_lh;
  delta += b * stride_lb + h * stride_lh;
  auto pq = q + ((first + r) * stride_qt + column(d) * stride_qd);
  auto pdout = dout + (column(first + r) * stride_qt + d * stride_qd);
  auto dkey = zeros<float, BN, D>();
  auto dvalue = zeros<float, BN, D>();
  for (int start = first; start < length; start += BM) {
    auto i = start + r;
    auto query_t = load(pq, i < length, 0.0);
    auto row_lse = load(lse + i, i < length, 0.0);
    auto p_t = exp(dot(key, query_t) * scale - row_lse);
    p_t = where((i >= column(j)) & (i < length), p_t, 0.0);
    auto grad = load(pdout, column(i) < length, 0.0);
    dvalue += dot(cast<T>(p_t), grad);
    auto row_delta = load(delta + i, i < length, 0.0);
    auto ds_t = p_t * (dot(value, trans(grad)) - row_delta);
    dkey += dot(cast<T>(ds_t), trans(query_t));
    pq += BM * stride_qt;
    pdout += BM * stride_qt;
  }
  store(dk + kv_offset, cast<T>(dkey * scale), column(j) < length);
  store(dv + kv_offset, cast<T>(dvalue), column(j) < length);
}
TG_KERNEL(FlashBackward, flash_backward, BM = 64, BN = 128, D = 128);

}  // namespace ported
