// The matrix instructions. `upper` and `lower` are a thread's sums in rows r and r + 8: two for every eight columns.
#pragma once

#include "operands.hpp"
#include "shared_gpu.hpp"

namespace tegula::detail {

/// Four 8x8 matrices of 16-bit elements. Each thread names one row.
template <bool TRANSPOSE>
void load_matrices(unsigned (&to)[4], unsigned row) {
#define TG_LOAD_MATRICES(how)                                                            \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                      \
               : "r"(row)                                                                \
               : "memory")
  if constexpr (TRANSPOSE) {
    TG_LOAD_MATRICES(".trans");
  } else {
    TG_LOAD_MATRICES("");
  }
#undef TG_LOAD_MATRICES
}

/// mma.sync: 16 rows by 8 columns.
template <Operand TYPE, class Sum>
void warp_multiply(Sum* upper, Sum* lower, const LeftFragment& a, const unsigned* b) {
#define TG_MMA(shape, sum, type, reg)                                              \
  asm volatile("mma.sync.aligned." shape ".row.col." sum "." type "." type "." sum \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"  \
               : reg(upper[0]), reg(upper[1]), reg(lower[0]), reg(lower[1])        \
               : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (TYPE == Operand::kF16) {
    TG_MMA("m16n8k16", "f32", "f16", "+f");
  } else if constexpr (TYPE == Operand::kBf16) {
    TG_MMA("m16n8k16", "f32", "bf16", "+f");
  } else if constexpr (TYPE == Operand::kTf32) {
    TG_MMA("m16n8k8", "f32", "tf32", "+f");
  } else if constexpr (TYPE == Operand::kE4M3) {
    TG_MMA("m16n8k32", "f32", "e4m3", "+f");
  } else if constexpr (TYPE == Operand::kE5M2) {
    TG_MMA("m16n8k32", "f32", "e5m2", "+f");
  } else if constexpr (TYPE == Operand::kS8) {
    TG_MMA("m16n8k32", "s32", "s8", "+r");
  } else {
    TG_MMA("m16n8k32", "s32", "u8", "+r");
  }
#undef TG_MMA
}

/// The same of doubles. `top` and `bottom` are of the left operand's rows r and r + 8.
inline void warp_multiply(double* upper, double* lower, DepthPair top, DepthPair bottom, DepthPair right) {
#if TG_ARCH >= 90 && !TG_PORTABLE
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
      : "d"(top.first), "d"(bottom.first), "d"(top.second), "d"(bottom.second), "d"(right.first), "d"(right.second));
#else
#define TG_MMA(sums, a, b)                                                                       \
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};" \
               : "+d"(sums[0]), "+d"(sums[1])                                                    \
               : "d"(a), "d"(b))
  TG_MMA(upper, top.first, right.first);
  TG_MMA(lower, bottom.first, right.first);
  TG_MMA(upper, top.second, right.second);
  TG_MMA(lower, bottom.second, right.second);
#undef TG_MMA
#endif
}

#if TG_HOPPER

/// Keeps the compiler from moving work on a register across this point.
inline void pin(float& x) { asm volatile("" : "+f"(x)); }
inline void pin(int& x) { asm volatile("" : "+r"(x)); }
inline void pin(unsigned& x) { asm volatile("" : "+r"(x)); }

/// If only wgmma reads a left operand, ptxas (12.8 to 13.0 at least) may give its registers to another product's while
/// a loop with a branch still needs them. So each operand is also stored, in a branch that is never taken.
inline void keep_alive(const LeftFragment* fragments, int count) {
  unsigned rows_of_threads;
  asm("mov.u32 %0, %%ntid.y;" : "=r"(rows_of_threads));
  if (__builtin_expect(rows_of_threads == 1, true)) return;
  TG_UNROLL
  for (int i = 0; i < count; ++i) {
    const unsigned* const word = fragments[i].word;
    asm volatile("st.volatile.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(0), "r"(word[0]), "r"(word[1]), "r"(word[2]),
                 "r"(word[3]));
  }
}

inline void begin_group_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
inline void commit_group_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
/// For all but the last LEFT commits.
template <int LEFT>
void wait_for_group_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LEFT) : "memory");
}

// The part of a wgmma's text that names its types.
// clang-format off
#define TG_EACH_TYPE(X, ...)                                                                \
  X(kF16, "k16.f32.f16.f16", __VA_ARGS__) X(kBf16, "k16.f32.bf16.bf16", __VA_ARGS__)        \
  X(kTf32, "k8.f32.tf32.tf32", __VA_ARGS__) X(kE4M3, "k32.f32.e4m3.e4m3", __VA_ARGS__)      \
  X(kE5M2, "k32.f32.e5m2.e5m2", __VA_ARGS__) X(kS8, "k32.s32.s8.s8", __VA_ARGS__)           \
  X(kU8, "k32.s32.u8.u8", __VA_ARGS__)
// clang-format on
template <Operand TYPE, class Unused = void>
struct Types;
#define TG_TYPES(TYPE, text, ...)         \
  template <class Unused>                 \
  struct Types<Operand::TYPE, Unused> {   \
    static constexpr char kText[] = text; \
  };
TG_EACH_TYPE(TG_TYPES, )
#undef TG_TYPES

// The sums of N columns as operands, and their numbers in the text.
#define TG_SUMS_8(reg, at) reg(upper[at]), reg(upper[at + 1]), reg(lower[at]), reg(lower[at + 1])
#define TG_SUMS_16(reg, at) TG_SUMS_8(reg, at), TG_SUMS_8(reg, at + 2)
#define TG_SUMS_32(reg, at) TG_SUMS_16(reg, at), TG_SUMS_16(reg, at + 4)
#define TG_SUMS_64(reg, at) TG_SUMS_32(reg, at), TG_SUMS_32(reg, at + 8)
#define TG_SUMS_128(reg, at) TG_SUMS_64(reg, at), TG_SUMS_64(reg, at + 16)
#define TG_SUMS_256(reg, at) TG_SUMS_128(reg, at), TG_SUMS_128(reg, at + 32)
#define TG_FOUR(tens) "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3"
#define TG_TEN(tens) TG_FOUR(tens) ",%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9,"
#define TG_THIRTY TG_TEN() TG_TEN(1) TG_TEN(2)
#define TG_SIXTY TG_THIRTY TG_TEN(3) TG_TEN(4) TG_TEN(5)

#define TG_WGMMA_WITH(text, first, N, sums, reg, flag, operands, ...)                                             \
  asm volatile("{.reg .pred p; setp.ne.b32 p, %" #flag ", 0; wgmma.mma_async.sync.aligned.m64n" #N text " {" sums \
               "}, " operands ";}"                                                                                \
               : TG_SUMS_##N(reg, 0)                                                                              \
               : first, "r"(int(add)), "l"(b), __VA_ARGS__)
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1205
#define TG_WGMMA(N, sums, reg, types, ...) TG_WGMMA_WITH("%" #types, "C"(Types<TYPE>::kText), N, sums, reg, __VA_ARGS__)
#else  // With no "C" constraint each type needs a statement of its own, which is much more to parse.
#define TG_WGMMA_IF(OF, text, ...) \
  if constexpr (TYPE == Operand::OF) TG_WGMMA_WITH(text, "n"(0), __VA_ARGS__);
#define TG_WGMMA(N, sums, reg, types, ...) TG_EACH_TYPE(TG_WGMMA_IF, N, sums, reg, __VA_ARGS__)
#endif
// After the sums come the types, the flag, b, and then what differs between the forms.
#define TG_GROUP_MULTIPLY(N, sums, types, flag, b_at, x0, x1, x2, x3, x4)                                       \
  template <Operand TYPE, bool LEFT_TRANSPOSED, bool RIGHT_TRANSPOSED, class Sum, class Left>                   \
  void group_multiply(Columns<N>, Sum* upper, Sum* lower, const Left& a, uint64_t b, bool add) {                \
    if constexpr (Same<Left, LeftFragment> && TYPE == Operand::kTf32) {                                         \
      TG_WGMMA(N, sums, "+f", types, flag, "{%" #x0 ",%" #x1 ",%" #x2 ",%" #x3 "}, %" #b_at ", p, 1, 1",        \
               "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]));                                 \
    } else if constexpr (Same<Left, LeftFragment>) {                                                            \
      TG_WGMMA(N, sums, "+f", types, flag, "{%" #x0 ",%" #x1 ",%" #x2 ",%" #x3 "}, %" #b_at ", p, 1, 1, %" #x4, \
               "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "n"(int(RIGHT_TRANSPOSED)));     \
    } else if constexpr (TYPE <= Operand::kBf16) {                                                              \
      TG_WGMMA(N, sums, "+f", types, flag, "%" #x0 ", %" #b_at ", p, 1, 1, %" #x1 ", %" #x2, "l"(a),            \
               "n"(int(LEFT_TRANSPOSED)), "n"(int(RIGHT_TRANSPOSED)));                                          \
    } else if constexpr (Same<Sum, float>) {                                                                    \
      TG_WGMMA(N, sums, "+f", types, flag, "%" #x0 ", %" #b_at ", p, 1, 1", "l"(a));                            \
    } else {                                                                                                    \
      TG_WGMMA(N, sums, "+r", types, flag, "%" #x0 ", %" #b_at ", p", "l"(a));                                  \
    }                                                                                                           \
  }

// wgmma: 64 rows by N columns, by four warps. `a` is a fragment or a descriptor, and `add` keeps the sums so far.
TG_GROUP_MULTIPLY(8, TG_FOUR(), 4, 5, 6, 7, 8, 9, 10, 11)
TG_GROUP_MULTIPLY(16, TG_FOUR() ",%4,%5,%6,%7", 8, 9, 10, 11, 12, 13, 14, 15)
TG_GROUP_MULTIPLY(32, TG_TEN() TG_FOUR(1) ",%14,%15", 16, 17, 18, 19, 20, 21, 22, 23)
TG_GROUP_MULTIPLY(64, TG_THIRTY "%30,%31", 32, 33, 34, 35, 36, 37, 38, 39)
TG_GROUP_MULTIPLY(128, TG_SIXTY TG_FOUR(6), 64, 65, 66, 67, 68, 69, 70, 71)
TG_GROUP_MULTIPLY(256,
                  TG_SIXTY TG_TEN(6) TG_TEN(7) TG_TEN(8) TG_TEN(9) TG_TEN(10) TG_TEN(11)
                      TG_FOUR(12) ",%124,%125,%126,%127",
                  128, 129, 130, 131, 132, 133, 134, 135)

#endif

}  // namespace tegula::detail
