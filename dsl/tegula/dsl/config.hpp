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
#ifndef TG_CLUSTER  // the programs that share a place in the grid
#define TG_CLUSTER 1
#endif
#ifndef TG_ANY_GRID
#define TG_ANY_GRID 0
#endif
#ifndef TG_TRACE  // the kernel computes nothing, and its PTX lists its tile operations for the planner
#define TG_TRACE 0
#endif

// What the runtime's plan says of the whole kernel. The defaults are right for any kernel.
#ifndef TG_GUESSED  // it is taken to be of aligned vectors alone, and asks for a trace if it is not
#define TG_GUESSED 0
#endif
#ifndef TG_LAZY_INDICES  // vectors of integers that are made of indices stay symbolic, so none may be reassigned
#define TG_LAZY_INDICES 0
#endif
#ifndef TG_PRODUCTS  // it uses `dot`
#define TG_PRODUCTS 0
#endif
#ifndef TG_CHAINED  // the left operand of a product is made from the result of another
#define TG_CHAINED 0
#endif
#ifndef TG_BULK_LOADS  // the copy engine can read every tensor that it fetches
#define TG_BULK_LOADS 0
#endif
#ifndef TG_BULK_STORES  // the copy engine may be asked to write, and can write every tensor
#define TG_BULK_STORES 0
#endif
#ifndef TG_WHOLE_ROUNDS  // no loop over a pipeline starts after one that was left early
#define TG_WHOLE_ROUNDS 0
#endif
#ifndef TG_TRIMMED  // no product reads the padding of a tile in shared memory
#define TG_TRIMMED 0
#endif
#ifndef TG_CONSUMER  // its loads run ahead, and this compile is of the warps that do its work
#define TG_CONSUMER 0
#endif
#ifndef TG_PRODUCER  // this compile is of the warps that make those loads
#define TG_PRODUCER 0
#endif
#ifndef TG_PRODUCER_MOVES  // their addresses need integers that other threads hold
#define TG_PRODUCER_MOVES 0
#endif
#define TG_ROLES (TG_CONSUMER || TG_PRODUCER)

/// The runtime looks for this text in a failed compile, which has then cost only the front end.
#define TG_NEEDS_TRACE "tg.needs_trace"

#define TG_CPU (TG_THREADS == 1)
#define TG_TMA (TG_ARCH >= 90 && !TG_PORTABLE && !TG_CPU && !TG_TRACE)
#define TG_HOPPER (TG_TMA && TG_ARCH == 90)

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
