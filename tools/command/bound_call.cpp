#include "command/bound_call.hpp"

#include <algorithm>
#include <exception>
#include <limits>
#include <tegula/error.hpp>
#include <tegula/report.hpp>

#include "input/input_error.hpp"
#include "input/scanner.hpp"

namespace tegula::tools {
namespace {

const std::vector<Parameter>& parameters_of(const std::vector<DynamicKernel>& candidates, Device device,
                                            Arguments like) {
  std::exception_ptr first_failure;
  for (const DynamicKernel& candidate : candidates) {
    try {
      return candidate.parameters(device, like);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Compile && error.kind() != ErrorKind::Launch) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  try {
    std::rethrow_exception(first_failure);
  } catch (const Error& error) {
    if (candidates.size() == 1) throw;
    throw Error(error.kind(), fmt::format("{}\nNone of the {} candidates can run.", error.what(), candidates.size()));
  }
}

bool has_word(std::string_view text, std::string_view wanted) {
  for (Scanner scanner(text); !scanner.rest().empty(); scanner.take_count(1)) {
    if (scanner.take_word() == wanted) return true;
  }
  return false;
}

}  // namespace

BoundCall::BoundCall(const KernelCall& call, const std::vector<DynamicKernel>& candidates, const Stream& stream)
    : call_(call), stream_(stream), parameters_(parameters_of(candidates, stream.device(), call.stand_ins())) {
  for (const Parameter& parameter : parameters_) {
    if (parameter.kind == ParameterKind::Struct) {
      throw InputError(
          "`{}` is a struct, which only a C++ program can pass. Call the kernel from one that takes its fields.",
          parameter.name);
    }
    arguments_.push_back(parameter.kind == ParameterKind::Number ? bind_number(parameter) : bind_array(parameter));
  }
  for (const DynamicKernel& candidate : candidates) grid(candidate);
  if (!stream.device().is_cuda())
    blame_crashes_on(candidates.size() == 1 ? candidates[0].name() : call.declaration().name);
}

Argument BoundCall::bind_number(const Parameter& parameter) const {
  const std::string& value = call_.value_of(parameter.name);
  if (const std::optional<Argument> number = parse_number(value)) return *number;
  throw InputError("`{}` is a number ({}), and `{}` is not one. Write it like 100, 0x64 or 1e-5.", parameter.name,
                   name_of(parameter.element), excerpt(value));
}

Argument BoundCall::bind_array(const Parameter& parameter) {
  const std::size_t memory = stream_.device().properties().memory_bytes;
  const HostArray host = make_array(call_.value_of(parameter.name), parameter,
                                    memory > 0 ? memory : std::numeric_limits<std::size_t>::max());
  DeviceArray& array = arrays_[parameter.name];
  array.element = host.element;
  array.shape = host.shape;
  const std::size_t size = host.size_bytes();
  if (stream_.device().is_cuda()) {
    array.on_gpu = host.bytes.empty() ? stream_.alloc<std::byte>(size) : stream_.upload(host.bytes);
    if (host.bytes.empty()) stream_.fill(array.on_gpu, {});
    array.memory = array.on_gpu;
  } else {
    array.on_cpu = std::make_unique<GuardedMemory>(parameter.name, size);
    std::copy(host.bytes.begin(), host.bytes.end(), array.on_cpu->bytes().begin());
    array.memory = {array.on_cpu->bytes().data(), size};
  }
  if (parameter.kind == ParameterKind::Pointer) return Argument::pointer(array.memory, array.element);
  return as_tensor(array.memory, array.shape, parameter);
}

Names BoundCall::names(const DynamicKernel& candidate, const std::string& expression) const {
  Names names;
  const auto add = [&](const std::string& name, const std::optional<Argument>& number) {
    if (const auto integer = number ? integer_of(*number) : std::nullopt) names[name] = *integer;
  };
  for (const TemplateArgument& constant : candidate.template_arguments()) {
    add(constant.name, parse_number(constant.value));
    if (names.contains(constant.name) || !has_word(expression, constant.name)) continue;
    // An enumerator, or a default such as `2 * WIDTH`: only the compiler knows its value.
    const Code code = candidate.compile(stream_.device(), arguments_);
    if (const auto value = constant_value(candidate, code, constant.name)) names[constant.name] = *value;
  }
  for (std::size_t i = 0; i < arguments_.size(); ++i) add(call_.declaration().parameter_names[i], arguments_[i]);
  return names;
}

Grid BoundCall::grid(const DynamicKernel& candidate) const {
  const auto [x, y, z] = evaluate_grid(call_.grid(), names(candidate, call_.grid()));
  return {x, y, z};
}

std::size_t BoundCall::bytes() const {
  std::size_t total = 0;
  for (const auto& entry : arrays_) total += entry.second.memory.size();
  return total;
}

ElementType BoundCall::main_element() const {
  const auto largest = std::max_element(arrays_.begin(), arrays_.end(), [](const auto& a, const auto& b) {
    return a.second.memory.size() < b.second.memory.size();
  });
  return largest == arrays_.end() ? ElementType::Other : largest->second.element;
}

void BoundCall::require_array(const std::string& parameter) const {
  if (!arrays_.contains(parameter))
    throw InputError("`{}` is a number; only an array can be saved or printed.", parameter);
}

NpyArray BoundCall::fetch(const std::string& parameter) const {
  const DeviceArray& array = arrays_.at(parameter);
  return to_numpy({array.element, array.shape, stream_.download(array.memory)});
}

}  // namespace tegula::tools
