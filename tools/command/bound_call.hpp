#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <tegula/stream.hpp>
#include <vector>

#include "command/guarded_memory.hpp"
#include "command/kernel_call.hpp"
#include "input/grid_expression.hpp"
#include "input/values.hpp"

namespace tegula::tools {

/// A call's values as arguments on a device. Making it compiles the first of `candidates` that will, for the types.
class BoundCall {
 public:
  BoundCall(const KernelCall& call, const std::vector<DynamicKernel>& candidates, const Stream& stream);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  Arguments arguments() const { return arguments_; }
  /// The integer constants and parameters, which `expression` may name.
  Names names(const DynamicKernel& candidate, const std::string& expression) const;
  Grid grid(const DynamicKernel& candidate) const;

  /// Of all the arrays together.
  std::size_t bytes() const;
  void require_array(const std::string& parameter) const;
  NpyArray fetch(const std::string& parameter) const;
  /// That of the largest array.
  ElementType main_element() const;

 private:
  struct DeviceArray {
    ElementType element = ElementType::Other;
    Shape shape;
    Span<std::byte> memory;
    Buffer<std::byte> on_gpu;
    std::unique_ptr<GuardedMemory> on_cpu;
  };

  Argument bind_array(const Parameter& parameter);
  Argument bind_number(const Parameter& parameter) const;

  const KernelCall& call_;
  const Stream& stream_;
  std::vector<Parameter> parameters_;
  std::map<std::string, DeviceArray> arrays_;
  std::vector<Argument> arguments_;
};

}  // namespace tegula::tools
