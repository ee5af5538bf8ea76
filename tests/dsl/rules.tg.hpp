// Kernels for the rules that hold on every device.
#pragma once
#include <tegula/dsl.hpp>

namespace rules {

using namespace tg;

/// `nowhere` is null, and memory past `n` holds NaN.
inline void masks(const float* x, float* nowhere, float* out, int n) {
  const auto i = arange<0, 100>();
  store(out + i, load(x + i, i < n));
  store(out + 100 + i, load(x + i, i < n, -1));
  store(out + 200 + i, load(nowhere + i, i < 0, i) + load(nowhere + i * i, i == -1) + load(nowhere, false, 2));
  store(nowhere + i, 1, i > 99);
  store(nowhere, 1, false);
  store(out + 300 + i, atomic_add(nowhere + i, 1, i < 0));
  store(out + 400, sum(load(x + i, i < n)));
}
TG_KERNEL(Masks, masks);

inline void integers(const int* a, const int* b, int* out, int n) {
  const auto i = arange<0, 16>();
  const auto x = load(a + i, i < n), y = load(b + i, i < n);
  store(out + i, x / y);
  store(out + 16 + i, x % y);
  store(out + 32 + i, cdiv(x, y));
  store(out + 48 + i, cast<bool>(x));
  store(out + 64 + i, cast<int64_t>(x) / where(i < 2, y, 0) + 7 % y + x / (n - n));
  store(out + 80 + i, where(i < 2, y, 0));
}
TG_KERNEL(Integers, integers);

/// Only the last program acts, so that nothing but its row need exist.
inline void far_row(const int8_t* matrix, int8_t* out, int stride) {
  if (program_id(Axis::X) != num_programs(Axis::X) - 1) return;
  const auto j = arange<0, 32>();
  store(out + j, load(matrix + program_id(Axis::X) * stride + j));
  store(out + 32 + j, sum<0>(load(matrix + column(program_id(0) + arange<0, 2>()) * stride + j)));
}
TG_KERNEL(FarRow, far_row);

inline void promotions(const uint8_t* bytes, const f16* halves, double* out) {
  const auto i = arange<0, 256>();
  const auto b = load(bytes + i);
  const auto h = load(halves + i);
  static_assert(detail::Same<element_t<decltype(b + b)>, int32_t> && detail::Same<element_t<decltype(h * h)>, float>);
  static_assert(detail::Same<element_t<decltype(h * 0.5)>, float> &&
                detail::Same<element_t<decltype(b * 0.5)>, double>);
  static_assert(detail::Same<element_t<decltype(((b > 1) & (i < 3)) ^ !(b > 2))>, bool>);
  static_assert(detail::Same<decltype(program_id(0)), int64_t> && detail::Same<element_t<decltype(i)>, int32_t>);
  static_assert(extent<0>(i) == 256 && lowest<int8_t> == -128 && highest<uint16_t> == 65535);
  static_assert(min(3, 4) == 3 && max(-1, int64_t{2}) == 2);
  f16 plain = load(halves);
  plain = f16(plain + 2);  // a tie, which goes to even
  plain = f16(plain / 2);
  store(out + 4, plain);
  store(out, sum(b));
  store(out + 1, sum(h));
  store(out + 2, at<0, 255>(cumsum(h)));
  store(out + 3, max(b * b));
}
TG_KERNEL(Promotions, promotions);

inline void rounding(const float* a, const float* b, float* out) {
  const auto i = program_id(0) * 1024 + arange<0, 1024>();
  const auto x = load(a + i), y = load(b + i);
  store(out + 3 * i, x / y);
  store(out + 3 * i + 1, sqrt(x));
  store(out + 3 * i + 2, x * y);
}
TG_KERNEL(Rounding, rounding);

inline void extremes(const float* rows, float* values, int* places) {
  const auto i = arange<0, 4>();
  const auto x = load(rows + column(i) * 300 + arange<0, 300>());
  store(values + i, max<1>(x));
  store(values + 4 + i, min<1>(x));
  store(values + 8, max(load(rows), 1.0F) + min(1.0F, load(rows)));
  store(places + i, argmax<1>(x));
  store(places + 4 + i, argmin<1>(x));
}
TG_KERNEL(Extremes, extremes);

inline void row_sums(const float* x, float* out) {
  store(out + program_id(0), sum(load(x + program_id(0) * 3000 + arange<0, 3000>())));
}
TG_KERNEL(RowSums, row_sums);

inline void program_order(int* cells, int* out, int rounds) {
  const auto i = arange<0, 512>();
  store(cells + i, i);
  for (int k = 0; k < rounds; ++k) {
    store(cells + i, load(cells + (i + 37) % 512) + 1);
    store(cells + 512, load(cells + 511) + load(cells + 512));
  }
  store(out + i * 0, i + 1000);
}
TG_KERNEL(ProgramOrder, program_order);

/// Called with x == out. A small tile has copies in many threads, and each must read before any writes.
template <int BLOCK>
void in_place(const int* x, int* out) {
  const auto i = program_id(0) * BLOCK + arange<0, BLOCK>();
  const auto before = load(x + i);
  store(out + i, before + sum(before));
}
TG_KERNEL(InPlace, in_place, BLOCK = 4);

inline void once_each(int* counters, int* tickets, int* olds) {
  const auto i = arange<0, 200>();
  store(tickets + program_id(0) * 200 + i, full<int, 200>(atomic_add(counters, 1)));
  store(olds + program_id(0) * 200 + i, atomic_add(counters + 1 + i % 2, 1));
  store(counters + 3 + program_id(0), load(counters + 3 + program_id(0)) + 100);
}
TG_KERNEL(OnceEach, once_each);

/// Each program adds to all the lanes, in turn by ticket and then under a lock.
inline void take_turns(int* state, int* totals) {
  const auto i = arange<0, 300>();
  const int ticket = atomic_add<relaxed>(state, 1);
  while (atomic_load(state + 1) != ticket) {
  }
  store(totals + i, load(totals + 299 - i) + ticket);
  atomic_store(state + 1, ticket + 1);
  while (atomic_cas(state + 2, 0, 1) != 0) {
  }
  store(totals + 300 + i, load(totals + 599 - i) + 1);
  atomic_xchg(state + 2, 0);
}
TG_KERNEL(TakeTurns, take_turns);

inline void visit(int* visits) {
  const auto at = program_id(Axis::X) + num_programs(0) * (program_id(1) + num_programs(Axis::Y) * program_id(Axis::Z));
  atomic_add<relaxed | discard>(visits + at, num_programs(2));
}
TG_KERNEL(Visit, visit);

inline void strided_copy(const f16* __restrict__ from, f16* __restrict__ to, int rows, int columns, int stride) {
  for (auto [i, j, live] : tiles<8, 64>(rows, columns))
    store(to + i * stride + j, load(from + i * stride + j, live), live);
  store(to - 1, load(from), program_id(0) == 0);
  if (rows < 0) store(to, load(to));
}
TG_KERNEL(StridedCopy, strided_copy);

inline void loops(int* visits, int64_t* order, int n) {
  for (auto [i, live] : tiles<100>(n)) atomic_add(visits + i, 1, live);
  for (auto [i, live] : chunks<64>(n)) atomic_add(visits + i, 100, live);
  const auto [i, j] = swizzle2d(program_id(1), program_id(0), num_programs(1), num_programs(0), 2);
  store(order + i * num_programs(0) + j, program_id(1) * num_programs(0) + program_id(0));
}
TG_KERNEL(Loops, loops);

enum class Mode : uint8_t { kAdd, kScale };

struct Row {
  const float* data;
  int size;
};

struct Job {
  Mode mode;
  Row rows[2];
  bf16 factor;
  double* out;
};

inline void with_struct(Job job) {
  const auto i = arange<0, 8>();
  for (const Row& row : job.rows) {
    const auto x = load(row.data + i, i < row.size);
    store(job.out + i, job.mode == Mode::kAdd ? x + job.factor : x * job.factor);
    job.out += 8;
  }
}
TG_KERNEL(WithStruct, with_struct);

inline auto halved(auto x) { return x * 0.5; }
inline Tile<float, 4, 8> doubled(const Tile<float, 4, 8>& x) { return x + x; }

/// What programs do with variables, helpers and pointers.
inline void variables(const float* x, const float* const* table, float* out, int n) {
  const auto i = column(arange<0, 4>());
  auto j = arange<0, 8>();
  const auto cell = i * 8 + j;
  auto p = x + cell;
  auto total = zeros<float, 4, 8>();
  for (int k = 0; k < n; ++k, p += 32) total += load(p);
  store(out + cell, doubled(halved(total)));
  total = n > 0 ? trans(load(x + column(j) + arange<0, 4>() * 8)) : full<float, 4, 8>(1);
  store(out + 32 + cell, total);
  total = cast<float>(cell);
  total *= 2;
  store(out + 64 + cell, total - doubled(cell));
  j += 8;
  auto picked = x + i % 2 * 8 + j;
  picked -= 8;
  store(out + 96 + cell, load(picked));
  store(out + 128 + cell, load(load(table + i % 2) + j - 8));
  store(out + 160 + cell, load(where(cell < 16, x + cell, x + 31 - cell)));
  Tile<const float*, 4, 8> walker = x + cell;
  walker = walker + cell;
  store(out + 192 + cell, load(walker));
}
TG_KERNEL(Variables, variables);

}  // namespace rules
