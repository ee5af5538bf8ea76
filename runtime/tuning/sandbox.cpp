#include "tuning/sandbox.hpp"

#include <algorithm>
#include <cstdint>

#include "base/format.hpp"
#include "device/exposed.hpp"
#include "tuning/outputs.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kKeptAlignment = 256;
constexpr std::size_t kWordsSearched = 1024;

std::uintptr_t start_of(const Argument& argument) {
  return reinterpret_cast<std::uintptr_t>(argument.value().region.address);
}

std::uintptr_t end_of(const Argument& argument) { return start_of(argument) + argument.value().region.bytes; }

bool takes_memory(const Parameter& parameter, const ArgumentValue& value) {
  return (parameter.kind == ParameterKind::Pointer || parameter.kind == ParameterKind::Tensor) &&
         (value.kind == ArgumentKind::Pointer || value.kind == ArgumentKind::Tensor) && value.region.address != nullptr;
}

// Tables of addresses are often arrays of 64-bit integers. Only a buffer whose `data()` was taken can be in one.
bool holds_an_address(const Stream& stream, const Parameter& parameter, const ArgumentValue& value) {
  if (parameter.element != ElementType::I64 && parameter.element != ElementType::U64) return false;
  std::vector<std::uint64_t> words{value.integer};
  if (takes_memory(parameter, value)) {
    if (!parameter.read_only || value.region.bytes == kUnknownSize) return false;
    const Span<std::uint64_t> all(value.region);
    words = stream.download(all.subspan(0, std::min(all.size(), kWordsSearched)));
  }
  return std::ranges::any_of(words, [&](auto word) { return exposed_at(stream.queue().backend, word) != nullptr; });
}

// Empty if nothing can be reached through the argument but its own elements.
std::string_view hiding_place(const Stream& stream, const Parameter& parameter, const ArgumentValue& value) {
  if (parameter.kind == ParameterKind::Struct) {
    return parameter.bytes >= sizeof(void*) ? "is a struct, which may hide a pointer" : "";
  }
  if (takes_memory(parameter, value) && parameter.element == ElementType::Other) {
    return "points to what is not numbers, and so may be a table of pointers";
  }
  return holds_an_address(stream, parameter, value) ? "holds the address of a buffer" : "";
}

void check_reach(const Stream& stream, const Parameter& parameter, const ArgumentValue& value,
                 const SweepOptions& options) {
  constexpr std::string_view kReason = "tuning runs the kernel many times, on copies of its outputs";
  if (is_output(parameter, value.region) && value.region.bytes == kUnknownSize) {
    fail(ErrorKind::InvalidArgument, "{}, but `{}` is a raw pointer of unknown size. Pass `tg::Span(pointer, count)`.",
         kReason, parameter.name);
  }
  const std::string_view place = options.structs_are_read_only ? "" : hiding_place(stream, parameter, value);
  if (place.empty()) return;
  fail(ErrorKind::InvalidArgument,
       "{}, but `{}` {}. If nothing is written through such a pointer, set `structs_are_read_only`.", kReason,
       parameter.name, place);
}

}  // namespace

Sandbox::Sandbox(const Stream& stream, const std::vector<Parameter>& parameters, Arguments real,
                 const SweepOptions& options)
    : arguments_(real.begin(), real.end()) {
  std::vector<std::size_t> arrays;
  for (std::size_t i = 0; i < std::min(parameters.size(), real.size()); ++i) {
    check_reach(stream, parameters[i], real[i].value(), options);
    // A raw input may reach beyond any copy, so it goes on reading the real memory.
    if (takes_memory(parameters[i], real[i].value()) && real[i].value().region.bytes != kUnknownSize)
      arrays.push_back(i);
  }
  std::ranges::sort(arrays, {}, [&](std::size_t i) { return start_of(real[i]); });
  for (auto first = arrays.begin(), next = first; first != arrays.end(); first = next) {
    bool written = false;
    for (std::uintptr_t end = 0; next != arrays.end() && (next == first || start_of(real[*next]) < end); ++next) {
      end = std::max(end, end_of(real[*next]));
      written = written || is_output(parameters[*next], real[*next].value().region);
    }
    if (written) move_to_copy(stream, {first, next});
  }
}

// `overlapping` is in order of address.
void Sandbox::move_to_copy(const Stream& stream, const std::vector<std::size_t>& overlapping) {
  const std::uintptr_t base = start_of(arguments_[overlapping[0]]) / kKeptAlignment * kKeptAlignment;
  std::uintptr_t end = 0;
  for (const std::size_t i : overlapping) end = std::max(end, end_of(arguments_[i]));
  const Buffer<std::byte>& copy = copies_.emplace_back(stream.alloc<std::byte>(end - base));
  for (const std::size_t i : overlapping) {
    ArgumentValue value = arguments_[i].value();
    const Span<std::byte> place = copy.subspan(start_of(arguments_[i]) - base, value.region.bytes);
    stream.copy(place, Span<std::byte>(value.region));
    value.region = value.tensor.data = place.region();
    arguments_[i] = Argument(value);
  }
}

}  // namespace tegula::detail
