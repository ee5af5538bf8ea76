// Arguments on which a kernel can run any number of times, while other work goes on using the real ones.
#pragma once
#include <cstddef>
#include <tegula/argument.hpp>
#include <tegula/stream.hpp>
#include <tegula/sweep.hpp>
#include <vector>

namespace tegula::detail {

/// Each output is replaced by a copy. Arguments that overlap it move with it, and all keep their alignment.
class Sandbox {
 public:
  /// Throws if the kernel could write to memory that is not copied.
  Sandbox(const Stream& stream, const std::vector<Parameter>& parameters, Arguments real, const SweepOptions& options);

  [[nodiscard]] Arguments arguments() const { return arguments_; }

 private:
  void move_to_copy(const Stream& stream, const std::vector<std::size_t>& overlapping);

  std::vector<Argument> arguments_;
  std::vector<Buffer<std::byte>> copies_;
};

}  // namespace tegula::detail
