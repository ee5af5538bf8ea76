// What the tuner tries for each library function, and on what data.
#pragma once
#include <cstdint>
#include <tegula/argument.hpp>
#include <tegula/stream.hpp>
#include <vector>

#include "tuning/winners.hpp"

namespace tegula::detail::untyped {

/// What one winner is for.
struct Problem {
  TunedJob job;
  ElementType element;
  std::int64_t columns;
  std::vector<Tiling> candidates;  ///< The default comes first.
};

std::vector<Problem> problems_of(const TunedJob& job, int architecture);

/// Random inputs and room for outputs, of `count` elements each.
class ProblemArrays {
 public:
  ProblemArrays(const Stream& stream, ElementType element, std::int64_t count);

  /// Queues the problem's function over as many rows as fit.
  void queue(const Problem& problem, const Tiling& tiling) const;
  /// The memory that it writes.
  [[nodiscard]] std::vector<Argument> outputs() const;

  const ElementType element;

 private:
  const Stream& stream_;
  std::int64_t count_;
  Buffer<std::byte> first_, second_, out_;
  Buffer<std::int32_t> labels_;
  Buffer<float> totals_;
};

}  // namespace tegula::detail::untyped
