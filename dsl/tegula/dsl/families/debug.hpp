// names: print check
// Looking inside a kernel.
#pragma once

#include "../operators.hpp"

#if !TG_GPU && defined(TG_JIT)
extern "C" __attribute__((visibility("default"))) int fflush(struct _IO_FILE*);
#endif

namespace tegula {
namespace detail {

#if TG_GPU
#define TG_PRINTF printf
#else
#define TG_PRINTF __builtin_printf
#endif

/// A line is written in pieces, so programs take turns.
inline void hold_printer(bool take) {
  static int busy;
  barrier();
  if (thread() == 0) {
#if TG_GPU
    if (take) {
      while (atomicExch(&busy, 1) != 0) __nanosleep(1000);
      __threadfence();
    } else {
      __threadfence();
      atomicExch(&busy, 0);
    }
#elif defined(TG_JIT)
    if (!take) fflush(nullptr);
    while (__atomic_exchange_n(&busy, int(take), __ATOMIC_ACQ_REL) != 0 && take) {
    }
#else
    busy = int(take) | busy;
#endif
  }
  barrier();
}

template <class T>
void print_number(T x) {
  if constexpr (Same<T, bool>) {
    TG_PRINTF("%s", x ? "true" : "false");
  } else if constexpr (Same<T, double>) {
    TG_PRINTF("%.15g", x);
  } else if constexpr (Floating<T>) {
    TG_PRINTF("%g", double(float(x)));
  } else if constexpr (Complex<T>) {
    print_number(x.re);
    TG_PRINTF("%s", __builtin_bit_cast(int64_t, double(x.im)) < 0 ? "" : "+");
    print_number(x.im);
    TG_PRINTF("i");
  } else if constexpr (Record<T>) {
    static_assert(Impossible<T>, "print writes numbers: give it member<&Struct::name>(t)");
  } else if constexpr (Address<T>) {
    TG_PRINTF("%p", static_cast<const void*>(x));
  } else if constexpr (Integer<T> && !Signed<T>) {
    TG_PRINTF("%llu", static_cast<unsigned long long>(x));
  } else {
    TG_PRINTF("%lld", static_cast<long long>(x));
  }
}

/// A bracket for each axis that starts or ends at this position.
template <class S>
void print_brackets(int position, const char* bracket) {
  constexpr Dims kDims = S::dims();
  for (int back = 0, span = 1; back < S::kRank; ++back) {
    span *= kDims.extent[back];
    if (position % span == 0) TG_PRINTF("%s", bracket);
  }
}

template <class X>
void print_value(const X& x) {
  if constexpr (AnyTile<X>) {
    using S = typename X::Extents;
    constexpr Layout kLayout = layout_of<X>();
    const auto& tile = held_as<ElementOf<X>>(x);
    TG_ROLLED
    for (int position = 0; position < S::kLanes; ++position) {
      const int index = index_of<S>(position);
      barrier();
      if (thread() != holder_of<kLayout>(index)) continue;
      if (position != 0) TG_PRINTF(", ");
      print_brackets<S>(position, "[");
      print_number(tile.reg[extract<register_bits(S::kBits, kLayout)>(index)]);
      print_brackets<S>(position + 1, "]");
    }
    barrier();
  } else if (thread() == 0) {
    print_number(x);
  }
}

/// Prints the text up to the next {} and returns what follows that.
inline const char* print_text(const char* text, bool to_the_end) {
  for (; *text != 0; ++text) {
    if (!to_the_end && text[0] == '{' && text[1] == '}') return text + 2;
    if (thread() == 0) TG_PRINTF("%c", *text);
  }
  return text;
}

}  // namespace detail

/// Writes one line for each program to standard output, with each {} replaced by a number or a tile.
template <class... X>
void print(const char* format, const X&... values) {
  if constexpr (TG_PRODUCER) return;
  detail::hold_printer(true);
  ((format = detail::print_text(format, false), detail::print_value(values)), ...);
  detail::print_text(format, true);
  detail::print_text("\n", true);
  detail::hold_printer(false);
}

/// In checked mode, the launch fails if any lane of the condition is false. Otherwise it does nothing.
template <class C>
void check([[maybe_unused]] const C& condition, [[maybe_unused]] const char* message TG_CALLER) {
  TG_IF_CHECKED(detail::check_condition(condition, message, site);)
}

}  // namespace tegula
