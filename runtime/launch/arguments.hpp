// From run-time-typed arguments to the bytes that a launch passes. Nothing here allocates unless it throws.
#pragma once
#include <array>
#include <cstdint>
#include <tegula/argument.hpp>
#include <tegula/dsl/tensor_argument.hpp>
#include <utility>
#include <vector>

#include "compile/facts.hpp"
#include "device/backend.hpp"

namespace tegula::detail {

Facts facts_about(Arguments arguments);

/// Whether what a parameter to const refers to overlaps what another may write. A raw pointer counts as one byte.
bool input_overlaps_output(const Function& function, Arguments arguments);

using ArgumentPair = std::pair<std::size_t, std::size_t>;
/// Adds the pairs of arguments that overlap in that sense, whatever their parameters, if they are not listed yet.
void add_overlaps(Arguments arguments, std::vector<ArgumentPair>& pairs);

/// Checks each argument against its parameter, converts it, and tells the queue which memory is about to be used.
class PackedArguments {
 public:
  /// `follows_writes` says that the kernel itself records what it writes.
  PackedArguments(const Function& function, Arguments arguments, Queue& queue, bool follows_writes = false);
  PackedArguments(const PackedArguments&) = delete;
  PackedArguments& operator=(const PackedArguments&) = delete;
  ~PackedArguments() = default;

  void** addresses() { return addresses_with(nullptr); }
  /// With one more argument, as a checked entry takes.
  void** addresses_with(void* last) {
    last_ = last;
    addresses_[count_] = &last_;
    return addresses_.data();
  }

 private:
  std::size_t count_;
  void* last_ = nullptr;
  // Only the first few are ever touched.
  std::array<void*, kMaxParameters + 1> addresses_;
  std::array<std::array<std::uint64_t, 2>, kMaxParameters> values_;
  std::array<TensorArgument, 32> tensors_;
};

}  // namespace tegula::detail
