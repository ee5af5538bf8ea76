// The host's side of `kernels::Split`.
#pragma once
#include <tegula/argument.hpp>
#include <tegula/kernels/shares.tg.hpp>
#include <tegula/options.hpp>
#include <tegula/stream.hpp>

#include "common/cost.hpp"

namespace tegula::detail::untyped {

/// A schedule's `Split` and its memory, for one launch with these options. It takes none if no tile is split.
class SplitArgument {
 public:
  /// `sum` is the accumulator's type.
  SplitArgument(const Stream& stream, const Schedule& schedule, ElementType sum, const Options& options) {
    if (schedule.split_tiles == 0) return;
    const std::size_t lanes = static_cast<std::size_t>(schedule.choice.rows) * schedule.choice.columns;
    sums_ = stream.scratch<std::byte>(lanes * size_of(sum) * schedule.split_tiles * schedule.parts);
    arrived_ = kept_counters(stream, options);
    split_ = {reinterpret_cast<std::int64_t>(sums_.data()),
              reinterpret_cast<int*>(arrived_.data()),
              schedule.split_tiles,
              schedule.parts,
              schedule.head,
              schedule.tail};
  }

  operator Argument() const { return Argument::bytes_of(split_); }

 private:
  Buffer<std::byte> sums_;
  Buffer<unsigned> arrived_;
  kernels::Split<kernels::kSplitsTiles> split_{};
};

}  // namespace tegula::detail::untyped
