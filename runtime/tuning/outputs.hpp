#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <tegula/argument.hpp>
#include <tegula/stream.hpp>
#include <tegula/sweep.hpp>
#include <vector>

namespace tegula::detail {

/// Whether a launch may write this argument's memory.
bool is_output(const Parameter& parameter, const Region& memory);

/// The memory that a launch may write, with a copy of what it held.
class Outputs {
 public:
  Outputs(const Stream& stream, const std::vector<Parameter>& parameters, Arguments arguments,
          const SweepOptions& options);

  /// Queues putting back what the memory held.
  void restore() const;

  /// The first call takes the memory as the reference. Later ones describe the first difference from it, if any.
  /// `approximate` says that the launch or the reference used fast maths or TF32.
  std::optional<std::string> compare(bool approximate);

 private:
  struct Output {
    std::string name;
    ElementType element;
    Span<std::byte> memory;
    Buffer<std::byte> original;
    std::vector<std::byte> reference;
  };

  const Stream& stream_;
  std::optional<double> tolerance_;
  std::vector<Output> outputs_;
  std::vector<std::byte> fetched_;
  bool has_reference_ = false;
};

}  // namespace tegula::detail
