// Comparing and timing several specialisations of a kernel on the same arguments.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/timing.hpp>
#include <vector>

namespace tegula {

struct SweepOptions {
  /// Whether the candidates' outputs are compared. If any two differ, that is an error, unless there is a `reference`.
  bool verify = true;
  /// The index of a candidate that is right for all arguments. One whose outputs differ from its is only rejected.
  std::optional<std::size_t> reference = {};
  /// The difference allowed between floating-point outputs, relative to the element's size plus a typical element's.
  /// Left unset, it follows the type. Integers must be equal.
  std::optional<double> tolerance = {};
  /// Whether every candidate gets the full timing. Otherwise each gets 7 runs, and the best three the full timing.
  bool exhaustive = false;
  /// A promise that nothing is written through a pointer that a struct or an array holds, which a sweep cannot
  /// redirect.
  bool structs_are_read_only = false;
  TimingOptions timing = {.rest = false};
  int compile_threads = 0;  ///< Left at 0: one a core, up to 16.
  /// Told of each step of the stages "compiling", "checking" and "timing", by one thread at a time.
  std::function<void(std::string_view stage, std::size_t done, std::size_t total)> progress = {};
};

/// How one candidate fared.
struct Trial {
  enum class Outcome { Timed, Skipped, Wrong };

  std::string label;  ///< Its constants and options, such as "BLOCK=512 warps=8".
  Outcome outcome = Outcome::Timed;
  std::string reason;  ///< Why it was not timed.
  Timing timing;
};

struct Sweep {
  std::vector<Trial> trials;  ///< In the candidates' order.
  std::size_t winner = 0;
};

/// The grid of the candidate with this index.
using GridOf = std::function<Grid(std::size_t candidate)>;

/// Every run writes to a copy of the outputs as they are now. Throws if no candidate can run, or if they disagree.
Sweep sweep(const Stream& stream, const std::vector<DynamicKernel>& candidates, const GridOf& grid_of,
            Arguments arguments, const SweepOptions& options = {});

namespace detail {

/// One way to do a job, which may take several launches.
struct Contestant {
  std::string label;
  std::function<void()> prepare = [] {};  // Several run at once.
  std::function<void()> queue;
  bool approximate = false;
};

/// A `sweep` that times nothing, and so has no winner.
std::vector<Trial> cross_check(const Stream& stream, const std::vector<DynamicKernel>& candidates,
                               const GridOf& grid_of, Arguments arguments, const SweepOptions& options);

/// As `sweep`. The contestants must agree on `outputs`, which they overwrite.
Sweep race(const Stream& stream, const std::vector<Contestant>& contestants, Arguments outputs,
           const SweepOptions& options);

}  // namespace detail
}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
