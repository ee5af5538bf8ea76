// How a kernel is compiled, and over how many programs it runs.
#pragma once
#include <cstdint>
#include <tegula/detail/alias.hpp>
#include <tegula/dsl/constant.hpp>
#include <type_traits>

namespace tegula {

struct Options {
  int warps = 0;           ///< 1, 2, 4, 8, 16 or 32 a program. Left at 0: 4, or more if registers spill.
  bool fast_math = false;  ///< Approximate functions and division; subnormals may be flushed.
  bool tf32 = false;       ///< `dot` may round `float` operands to TF32.
  bool check = false;      ///< Checked mode.
  bool portable = false;   ///< Use no instruction that only one architecture has.
  int vector = 0;          ///< Adjacent elements a thread holds: 1, 2, 4, 8 or 16. Left at 0: by type and alignment.
  int programs_per_multiprocessor = 0;  ///< Limits registers so that this many programs fit at once.
  bool line_info = false;               ///< Keep the kernel's lines, for profilers.
  bool debug = false;                   ///< `line_info`, and on the CPU no optimisation, for gdb.
  bool check_bounds = false;  ///< The quick part of checked mode: bounds, alignment and `check`. `check` overrides it.
  bool early_start = false;   ///< From sm_90, the launch is set up while earlier work ends. It still runs after that.
  int stages = 0;   ///< Steps of a loop whose tiles are in shared memory at once. 1: no load runs ahead. 0: chosen.
  int cluster = 0;  ///< On sm_90, a cluster of 2, 4 or 8 programs shares the work of each place in the grid.
  /// If registers spill, ptxas optimises less, and then `programs_per_multiprocessor` and `warps` may change.
  bool avoid_spills = false;

  friend bool operator==(const Options&, const Options&) = default;
};

namespace detail {
template <class T>
concept Count = std::is_integral_v<T> || std::is_same_v<T, Constant>;
}

/// A count, `{x, y}` or `{x, y, z}`.
struct Grid {
  template <detail::Count X, detail::Count Y = int, detail::Count Z = int>
  constexpr Grid(X along_x, Y along_y = 1, Z along_z = 1)
      : x(static_cast<std::int64_t>(along_x)),
        y(static_cast<std::int64_t>(along_y)),
        z(static_cast<std::int64_t>(along_z)) {}

  std::int64_t x, y, z;
};

}  // namespace tegula
