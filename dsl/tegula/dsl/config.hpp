// What a compile is for. Generated source sets these; the defaults are those of the host compiler's type check, which
// uses a GPU's layouts so that what compiles there compiles for the GPU.
#pragma once

#ifndef TG_GPU
#ifdef __CUDACC_RTC__
#define TG_GPU 1
#else
#define TG_GPU 0
#endif
#endif
#ifndef TG_SIMULATOR
#define TG_SIMULATOR 0
#endif
#ifndef TG_THREADS  // to a program; 1 on the CPU
#define TG_THREADS 128
#endif
#ifndef TG_VECTOR  // adjacent lanes that a thread holds, whatever their type
#define TG_VECTOR 4
#endif
#ifndef TG_ARCH
#define TG_ARCH 90
#endif
#ifndef TG_FAST_MATH
#define TG_FAST_MATH 0
#endif
#ifndef TG_TF32
#define TG_TF32 0
#endif
#ifndef TG_PORTABLE
#define TG_PORTABLE 0
#endif
#ifndef TG_CHECK
#define TG_CHECK 0
#endif
#ifndef TG_CHECK_BOUNDS  // checked mode keeps to bounds, alignment and `check`
#define TG_CHECK_BOUNDS 0
#endif
#ifndef TG_ANY_GRID
#define TG_ANY_GRID 0
#endif
#ifndef TG_FALLBACKS  // without them a compile is quicker, and asks for a second one if it turns out to need any
#define TG_FALLBACKS 1
#endif
#ifndef TG_ZEROS_ACCUMULATE  // `zeros` and `full` matrices start in the layout of `accumulator`
#define TG_ZEROS_ACCUMULATE 0
#endif
#ifndef TG_HAS_DOT  // the kernel's text names `dot`
#define TG_HAS_DOT 0
#endif
#ifndef TG_COLUMNS_DECIDE  // a column that meets a row gives the result its layout
#define TG_COLUMNS_DECIDE 0
#endif

#define TG_CPU (TG_THREADS == 1)
#define TG_HOPPER (TG_ARCH == 90 && !TG_PORTABLE && !TG_CPU)

#if TG_GPU
#define TG_UNROLL _Pragma("unroll")
#define TG_ROLLED _Pragma("unroll 1")
#define TG_INLINED __forceinline__
// NVRTC makes a device global of every constexpr variable, which slows the compile and the module's load.
#define TG_CONSTANT(Type, name, ...) enum : Type { name = (__VA_ARGS__) }
// A comment in the PTX for the runtime to read. The operands are constants: TG_MARK("x %0", "n"(1)).
#define TG_MARK(text, ...) asm volatile("// tg." text ::__VA_ARGS__)
#else
#define TG_UNROLL
#define TG_ROLLED
#define TG_INLINED inline
#define TG_CONSTANT(Type, name, ...) static constexpr Type name = (__VA_ARGS__)
#define TG_MARK(...) static_cast<void>(0)
#endif

// What the host's compiler knows of a tile's strides and mask reaches an access only if that is inlined.
#if TG_CPU && !TG_CHECK
#define TG_ACCESS_INLINED __attribute__((always_inline)) inline
#else
#define TG_ACCESS_INLINED
#endif

#if TG_CHECK
#define TG_IF_CHECKED(...) __VA_ARGS__
// An operator that checked mode wraps, so as to learn its line, has a plain name there.
#define TG_OPERATOR(op, name) name
#else
#define TG_IF_CHECKED(...)
#define TG_OPERATOR(op, name) operator op
#endif
/// The last parameter of a function whose faults are reported at its caller's line.
#define TG_CALLER TG_IF_CHECKED(, ::tegula::detail::Site site = ::tegula::detail::Site::here())
