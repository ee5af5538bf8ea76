#include "tuning/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tegula/error.hpp>
#include <tegula/visit_element.hpp>
#include <type_traits>
#include <utility>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

using Bytes = std::vector<std::byte>;

// Room for sums in another order, and for the rounding of the stored result.
double usual_tolerance(ElementType type, bool approximate) {
  switch (type) {
    case ElementType::F64:
    case ElementType::C128:
      return 1e-10;
    case ElementType::F32:
    case ElementType::C64:
      return approximate ? 1e-2 : 1e-4;
    case ElementType::F16:
      return approximate ? 1e-2 : 4e-3;
    case ElementType::BF16:
      return 2e-2;
    default:
      return 0.25;
  }
}

template <class T>
auto element(const Bytes& bytes, std::size_t index) {
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> value;
  std::memcpy(static_cast<void*>(&value), &bytes[index * sizeof(T)], sizeof(T));
  if constexpr (std::is_integral_v<T>) {
    return +value;
  } else {
    return static_cast<double>(value);
  }
}

// A median, which memory that the kernel never writes cannot inflate as it would a mean.
template <class T>
double typical_size(const Bytes& bytes) {
  constexpr std::size_t kSamples = 4096;
  const std::size_t count = bytes.size() / sizeof(T);
  std::vector<double> sizes;
  for (std::size_t i = 0; i < count; i += count / kSamples | 1) {
    if (const double size = std::abs(element<T>(bytes, i)); std::isnormal(size)) sizes.push_back(size);
  }
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  return *middle;
}

template <class T>
std::optional<std::string> first_difference(const Bytes& actual, const Bytes& reference, double tolerance) {
  double typical = 0;
  if constexpr (!std::is_integral_v<T>) typical = typical_size<T>(reference);
  for (std::size_t i = 0; i < actual.size() / sizeof(T); ++i) {
    const auto got = element<T>(actual, i);
    const auto wanted = element<T>(reference, i);
    if (got == wanted) continue;
    if constexpr (!std::is_integral_v<T>) {
      if (std::isnan(got) && std::isnan(wanted)) continue;
      if (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance * (std::abs(wanted) + typical)) continue;
      return text_of("[{}] is {:.9g}, not {:.9g}", i, got, wanted);
    }
    return text_of("[{}] is {}, not {}", i, got, wanted);
  }
  return std::nullopt;
}

}  // namespace

bool is_output(const Parameter& parameter, const Region& memory) {
  const bool is_memory = parameter.kind == ParameterKind::Pointer || parameter.kind == ParameterKind::Tensor;
  return is_memory && !parameter.read_only && memory.address != nullptr && memory.bytes != 0;
}

Outputs::Outputs(const Stream& stream, const std::vector<Parameter>& parameters, Arguments arguments,
                 const SweepOptions& options)
    : stream_(stream), tolerance_(options.tolerance) {
  for (std::size_t i = 0; i < std::min(parameters.size(), arguments.size()); ++i) {
    const Parameter& parameter = parameters[i];
    const Region& region = arguments[i].value().region;
    if (!is_output(parameter, region)) continue;
    const Span<std::byte> memory(region);
    outputs_.push_back({parameter.name, parameter.element, memory, stream.alloc<std::byte>(memory.size()), {}});
    stream.copy(outputs_.back().original, memory);
  }
}

void Outputs::restore() const {
  for (const Output& output : outputs_) stream_.copy(output.memory, output.original);
}

std::optional<std::string> Outputs::compare(bool approximate) {
  for (Output& output : outputs_) {
    Bytes& host = has_reference_ ? fetched_ : output.reference;
    host.resize(output.memory.size());
    stream_.copy(Span(host.data(), host.size()), output.memory);
    stream_.sync();
    if (host.empty() || std::memcmp(host.data(), output.reference.data(), host.size()) == 0) continue;
    const double tolerance = tolerance_.value_or(usual_tolerance(output.element, approximate));
    const auto difference = visit_element(
        output.element, [&](auto zero) { return first_difference<decltype(zero)>(host, output.reference, tolerance); });
    if (difference)
      return output.name + (is_complex(output.element) ? ", as real and imaginary parts, " : "") + *difference;
  }
  has_reference_ = true;
  return std::nullopt;
}

}  // namespace tegula::detail
