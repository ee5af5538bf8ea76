// Picks the fastest of several specialisations of a kernel, once for each device and key.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/sweep.hpp>
#include <utility>
#include <vector>

namespace tegula {

/// Launches with equal keys share a winner. A default key also notes the exact arguments, to check the winner on them.
class TuningKey {
 public:
  static constexpr std::size_t kCapacity = 16;

  /// These values exactly. It is a promise that a winner is right for every launch with this key.
  TuningKey(std::initializer_list<std::int64_t> values = {});
  /// The default: the first 16 integer arguments and tensors' extents, each rounded up in size to a power of two.
  static TuningKey of(Arguments arguments) noexcept;

  void push_back(std::int64_t value);
  [[nodiscard]] const std::int64_t* begin() const noexcept { return values_; }
  [[nodiscard]] const std::int64_t* end() const noexcept { return values_ + size_; }
  /// Of a default key, a digest of all but addresses, contents and floating-point numbers; else 0. Files store it.
  [[nodiscard]] std::uint64_t arguments_digest() const noexcept { return arguments_digest_; }

 private:
  std::uint64_t arguments_digest_ = 0;
  std::int64_t values_[kCapacity] = {};
  std::size_t size_ = 0;
};

struct TunerOptions {
  std::string file = {};   ///< Winners are looked for here, and new ones are added.
  std::string table = {};  ///< The text of such a file, built into the program. `file` comes first.
  bool tune = true;        ///< If not, nothing is timed or written: with no stored winner, a candidate is only checked.
  SweepOptions sweep = {};
};

/// Copies share their winners, and any thread may use them.
class DynamicTuner {
 public:
  /// The candidates differ in constants and options alone. Throws if the file or the table is damaged.
  explicit DynamicTuner(std::vector<DynamicKernel> candidates, TunerOptions options = {});

  /// The index of the winner that this tuner has already chosen. It takes no lock and allocates nothing.
  [[nodiscard]] std::optional<std::size_t> find(Device device, const TuningKey& key) const noexcept;
  /// The winner already chosen, else the stored one, else that of a sweep. Nothing can run during a graph's
  /// capture, so there the reference stands in for a winner that has not been checked; with none, this throws.
  [[nodiscard]] std::size_t choose(const Stream& stream, const TuningKey& key, const GridOf& grid_of,
                                   Arguments arguments) const;
  /// Sweeps whatever is stored, and keeps the winner. Like `choose`, it leaves the arguments' memory as it was.
  Sweep tune(const Stream& stream, const TuningKey& key, const GridOf& grid_of, Arguments arguments) const;

  [[nodiscard]] const std::vector<DynamicKernel>& candidates() const noexcept;

 private:
  class State;
  std::shared_ptr<State> state_;
};

namespace detail {
template <class Function>
Function function_of(const Launcher<Function>&);
}

template <class Kernel, class Function = decltype(detail::function_of(std::declval<Kernel>()))>
class Tuner;

/// `Kernel` is a class made by TG_KERNEL. `grid_of` takes a candidate's `constants` and gives its grid.
template <class Kernel, class... Parameters>
class Tuner<Kernel, void (*)(Parameters...)> {
  template <class T>
  using For = detail::Accepts<std::remove_cvref_t<T>>;

 public:
  explicit Tuner(std::vector<Kernel> candidates, TunerOptions options = {})
      : candidates_(std::move(candidates)), tuner_({candidates_.begin(), candidates_.end()}, std::move(options)) {}

  /// Launches the winner, tuning first if there is none. Gives the candidate that ran.
  template <class GridFunction>
  const Kernel& operator()(const Stream& stream, const GridFunction& grid_of,
                           typename For<Parameters>::Type... arguments) const {
    return launch(stream, nullptr, grid_of, {For<Parameters>::argument(arguments)...});
  }
  template <class GridFunction>
  const Kernel& operator()(const Stream& stream, const TuningKey& key, const GridFunction& grid_of,
                           typename For<Parameters>::Type... arguments) const {
    return launch(stream, &key, grid_of, {For<Parameters>::argument(arguments)...});
  }

  /// Tunes anew, launches nothing, and tells how each candidate fared.
  template <class GridFunction>
  Sweep tune(const Stream& stream, const GridFunction& grid_of, typename For<Parameters>::Type... arguments) const {
    const std::vector<Argument> list{For<Parameters>::argument(arguments)...};
    return tuner_.tune(stream, TuningKey::of(list), by_index(grid_of), list);
  }
  template <class GridFunction>
  Sweep tune(const Stream& stream, const TuningKey& key, const GridFunction& grid_of,
             typename For<Parameters>::Type... arguments) const {
    return tuner_.tune(stream, key, by_index(grid_of), {For<Parameters>::argument(arguments)...});
  }

  [[nodiscard]] const std::vector<Kernel>& candidates() const noexcept { return candidates_; }
  [[nodiscard]] const DynamicTuner& dynamic() const noexcept { return tuner_; }

 private:
  template <class GridFunction>
  auto by_index(const GridFunction& grid_of) const {
    return [this, &grid_of](std::size_t index) -> Grid { return grid_of(candidates_[index].constants); };
  }

  template <class GridFunction>
  const Kernel& launch(const Stream& stream, const TuningKey* given, const GridFunction& grid_of,
                       Arguments arguments) const {
    const TuningKey key = given != nullptr ? *given : TuningKey::of(arguments);
    const std::optional<std::size_t> found = tuner_.find(stream.device(), key);
    const Kernel& winner = candidates_[found ? *found : tuner_.choose(stream, key, by_index(grid_of), arguments)];
    winner.dynamic().launch(stream, grid_of(winner.constants), arguments);
    return winner;
  }

  std::vector<Kernel> candidates_;
  DynamicTuner tuner_;
};

template <class Kernel>
Tuner(std::vector<Kernel>, TunerOptions = {}) -> Tuner<Kernel>;

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
