// Rotary position embedding of queries and keys, by Liger-Kernel's algorithm: one program a token, and element d of a
// head turns with element d + `half`. The constants are at least the head counts and `half`.
#pragma once
#include <tegula/dsl.hpp>

namespace ported {
using namespace tg;

template <class T, int BQ, int BK, int BD>
void rope(const T* q, const T* k, const float* cosines, const float* sines, T* q_out, T* k_out, int length, int q_heads,
          int k_heads, int half, int stride_qt, int stride_qh, int stride_qd, int stride_kt, int stride_kh,
          int stride_kd, int stride_ct, int stride_cd) {
  auto token = program_id(0);
  auto position = token % length;
  auto d = arange<0, BD>();
  auto c = load(cosines + position * stride_ct + d * stride_cd, d < half, 0.0);
  auto s = load(sines + position * stride_ct + d * stride_cd, d < half, 0.0);

  auto hq = arange<0, BQ>();
  auto q_offset = token * stride_qt + column(hq) * stride_qh + d * stride_qd;
  auto q_live = (column(hq) < q_heads) & (d < half);
  auto q1 = cast<float>(load(q + q_offset, q_live, 0.0));
  auto q2 = cast<float>(load(q + q_offset + half * stride_qd, q_live, 0.0));
  store(q_out + q_offset, q1 * c - q2 * s, q_live);
  store(q_out + q_offset + half * stride_qd, q2 * c + q1 * s, q_live);

  auto hk = arange<0, BK>();
  auto k_offset = token * stride_kt + column(hk) * stride_kh + d * stride_kd;
  auto k_live = (column(hk) < k_heads) & (d < half);
  auto k1 = cast<float>(load(k + k_offset, k_live, 0.0));
  auto k2 = cast<float>(load(k + k_offset + half * stride_kd, k_live, 0.0));
  store(k_out + k_offset, k1 * c - k2 * s, k_live);
  store(k_out + k_offset + half * stride_kd, k2 * c + k1 * s, k_live);
}
TG_KERNEL(Rope, rope, BQ = 32, BK = 8, BD = 64);

}  // namespace ported
