// What a generated entry point needs. Only generated source includes it.
#pragma once
#include <tegula/dsl.hpp>
#include <tegula/dsl/element_code.hpp>
#include <tegula/dsl/machine/launches.hpp>
#include <tegula/dsl/tensor_argument.hpp>
#include <tegula/dsl/traits.hpp>

namespace tegula::detail {

// A number for a constant whose type is an enum or an alias. One that does not fit is no constant expression.
struct EntryConstant {
  long long value;

  template <class T>
  constexpr operator T() const {
    if (static_cast<long long>(static_cast<T>(value)) != value) the_constant_does_not_fit_its_type();
    return static_cast<T>(value);
  }

  static void the_constant_does_not_fit_its_type();
};

template <long long VALUE>
struct EntryValue {
  enum : long long { kValue = VALUE };
};

// The second is for a type that the host took for a constant: `Concept T` and `Mode M` look alike.
template <auto VALUE>
EntryValue<static_cast<long long>(VALUE)> entry_value(int);
template <class T>
EntryValue<-0x7fffffffffffffff> entry_value(int);

// Facts are stated before the host knows the parameters' types, so each does nothing where it does not apply.
struct EntryDefaults {
  enum { kIsUnknown, kIsAligned, kIsOne };
  enum { kReadOnly = 0, kTile0 = 0, kTile1 = 0, kTile2 = 0, kTile3 = 0 };
};

// How a parameter travels, what the host is told about it, and how it becomes the kernel's argument.
template <class T>
struct EntryType : EntryDefaults {
  using Type = T;
  enum {
    kElement = ElementCode<T>::kValue,
    kKind = int(kElement == int(ElementType::Other) ? ParameterKind::Struct : ParameterKind::Number),
    kInteger = !__is_enum(T) && kElement >= int(ElementType::I8) && kElement <= int(ElementType::U64),
  };

  template <int FACT>
  static T with(const T& value) {
    if constexpr (kInteger == 0 || FACT == kIsUnknown) {
      return value;
    } else {
      return FACT == kIsOne ? 1 : value & ~T(15);  // An assumption would not survive a widening.
    }
  }
};

template <class T>
struct EntryType<T*> : EntryDefaults {
  using Type = T*;
  enum { kElement = ElementCode<T>::kValue, kKind = int(ParameterKind::Pointer), kReadOnly = Same<T, const T> };

  template <int FACT>
  static T* with(T* pointer) {
#if TG_TRACE  // An assumption would not show in the PTX.
    if constexpr (FACT == kIsAligned) pointer = reinterpret_cast<T*>(reinterpret_cast<int64_t>(pointer) & -16);
#elif defined(__CUDACC_RTC__)
    if constexpr (FACT == kIsAligned) __builtin_assume((reinterpret_cast<long long>(pointer) & 15) == 0);
#endif
    return pointer;
  }
};

template <int FACT, class Tensor>
struct OpenTensor;

template <int A, int B, int C = 0, int D = 0>
struct EntryTile {
  enum { kTile0 = A, kTile1 = B, kTile2 = C, kTile3 = D };
};

template <class T, int... TILE>
struct EntryType<Tiled<T, TILE...>> : EntryTile<TILE...> {
  using Type = TensorArgument;
  enum { kIsUnknown = kAnyTensor, kIsAligned = kWholeRows, kIsOne = kAlignedRows };
  enum { kElement = ElementCode<T>::kValue, kKind = int(ParameterKind::Tensor), kReadOnly = Same<T, const T> };

  template <int FACT>
  static OpenTensor<FACT, Tiled<T, TILE...>> with(const TensorArgument& tensor) {
    return {tensor};
  }
};

template <class T>
struct EntryType<T* __restrict__> : EntryType<T*> {};
template <class T>
struct EntryType<const T&> : EntryType<T> {};

// Hands a kernel's parameter types to a template of the generated source, which names each. Picking them out one by one
// would cost the square of their number.
template <template <class...> class Names, class Function>
struct EntryParameters;
template <template <class...> class Names, class... All>
struct EntryParameters<Names, void(All...)> : Names<All...> {};
template <template <class...> class Names, class... All>
struct EntryParameters<Names, void(All...) noexcept> : Names<All...> {};

#ifndef __CUDACC_RTC__
// The host keeps an argument's bytes, and not its type's alignment.
template <class T>
T argument_at(const void* place) {
  alignas(T) char bytes[sizeof(T)];
  __builtin_memcpy(bytes, place, sizeof bytes);
  return __builtin_bit_cast(T, bytes);
}

// Programs `first` to `end` of a grid, with x counting fastest.
template <class Body>
inline void run_programs(const unsigned* grid, unsigned first, unsigned end, const Body& body) {
  const unsigned count[3] = {grid[0], grid[1], grid[2]};
  unsigned id[3] = {first % count[0], first / count[0] % count[1], first / count[0] / count[1]};
  for (unsigned program = first; program < end; ++program) {
    run_program(id, count, body);
    if (++id[0] < count[0]) continue;
    id[0] = 0;
    if (++id[1] < count[1]) continue;
    id[1] = 0;
    ++id[2];
  }
  finish_streaming();
}
#endif

}  // namespace tegula::detail

// Each leaves a line in the PTX, or in the CPU's module, for the host to read.
#ifdef __CUDACC_RTC__
#define TG_PARAMETER_LINE "// tg.parameter %0 %1 %2 %3 %4 %5 %6 %7 %8"
#define TG_CONSTANT_LINE "// tg.constant %0 %1 %2;"
#else
#define TG_HOST_LINE(text) ".pushsection .rodata\n.ascii \"" text "\\n\"\n.popsection"
#define TG_PARAMETER_LINE TG_HOST_LINE("// tg.parameter %c0 %c1 %c2 %c3 %c4 %c5 %c6 %c7 %c8")
#define TG_CONSTANT_LINE TG_HOST_LINE("// tg.constant %c0 %c1 %c2;")
#endif

#define TG_REPORT_PARAMETER(index, P)                                                                             \
  asm volatile(TG_PARAMETER_LINE ::"n"(index), "n"(int(P::kKind)), "n"(int(P::kElement)), "n"(int(P::kReadOnly)), \
               "n"(int(sizeof(P::Type))), "n"(int(P::kTile0)), "n"(int(P::kTile1)), "n"(int(P::kTile2)),          \
               "n"(int(P::kTile3)))

// In two halves, because an operand has 32 bits.
#define TG_REPORT_CONSTANT(index, ...)                                                        \
  asm volatile(TG_CONSTANT_LINE ::"n"(index),                                                 \
               "n"(int(decltype(tegula::detail::entry_value<__VA_ARGS__>(0))::kValue >> 32)), \
               "n"(int(decltype(tegula::detail::entry_value<__VA_ARGS__>(0))::kValue)))
