#include "launch/arguments.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/format.hpp"
#include "launch/tensors.hpp"

namespace tegula::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "a narrow value is passed as the start of a wide one");

bool is_integer(const ArgumentValue& value) {
  return value.kind == ArgumentKind::Signed || value.kind == ArgumentKind::Unsigned;
}

bool is_negative(const ArgumentValue& value) {
  return value.kind == ArgumentKind::Signed && static_cast<std::int64_t>(value.integer) < 0;
}

std::string pointee_text(bool read_only, ElementType element) {
  return text_of("{}{}", read_only ? "const " : "", element == ElementType::Other ? "data" : name_of(element));
}

std::string argument_text(const ArgumentValue& value) {
  switch (value.kind) {
    case ArgumentKind::Pointer:
      return "a pointer to " + pointee_text(value.read_only, value.element);
    case ArgumentKind::Tensor:
      return "a tensor of " + pointee_text(value.read_only, value.element);
    case ArgumentKind::Bytes:
      return text_of("a struct of {} bytes", value.region.bytes);
    case ArgumentKind::Real:
      return text_of("the floating-point number {}", value.real);
    case ArgumentKind::Complex:
      return text_of("the complex number {}{:+}i", value.real, value.imaginary);
    default:
      return is_negative(value) ? text_of("{}", static_cast<std::int64_t>(value.integer))
                                : text_of("{}", value.integer);
  }
}

std::string parameter_text(const Parameter& parameter) {
  switch (parameter.kind) {
    case ParameterKind::Pointer:
      return "a pointer to " + pointee_text(parameter.read_only, parameter.element);
    case ParameterKind::Tensor:
      return "a tensor of " + pointee_text(parameter.read_only, parameter.element);
    case ParameterKind::Struct:
      return text_of("a struct of {} bytes", parameter.bytes);
    default:
      return text_of("of type {}", name_of(parameter.element));
  }
}

struct Passing {
  const Function& function;
  const Parameter& parameter;
  const ArgumentValue& value;

  [[noreturn]] void mismatch() const {
    fail(ErrorKind::InvalidArgument, "`{}` of {} is {}, but was given {}.", parameter.name, function.name,
         parameter_text(parameter), argument_text(value));
  }

  [[noreturn]] void misfit(const std::string& range) const {
    fail(ErrorKind::InvalidArgument, "`{}` of {} is {}, and {} does not fit{}. Give the parameter a wider type.",
         parameter.name, function.name, parameter_text(parameter), argument_text(value), range);
  }

  template <class T>
  [[nodiscard]] std::uint64_t integer() const {
    constexpr auto kLowest = std::int64_t{std::numeric_limits<T>::min()};
    constexpr auto kHighest = std::uint64_t{std::numeric_limits<T>::max()};
    if (!is_integer(value)) mismatch();
    if (is_negative(value) ? static_cast<std::int64_t>(value.integer) < kLowest : value.integer > kHighest) {
      misfit(text_of(" ({} to {})", kLowest, kHighest));
    }
    return value.integer;
  }

  // `overflow` is the least magnitude that would round to infinity, or past the type's largest value.
  template <class T>
  [[nodiscard]] std::uint64_t real(double overflow) const {
    if (!is_integer(value) && value.kind != ArgumentKind::Real) mismatch();
    double number = value.real;
    if (is_integer(value)) {
      number = is_negative(value) ? static_cast<double>(static_cast<std::int64_t>(value.integer))
                                  : static_cast<double>(value.integer);
    }
    if (std::isfinite(number) && std::abs(number) >= overflow) misfit("");
    const T converted = static_cast<std::conditional_t<sizeof(T) == 8, double, float>>(number);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &converted, sizeof converted);
    return bits;
  }

  [[nodiscard]] std::array<std::uint64_t, 2> complex_number() const {
    ArgumentValue part = value;
    if (part.kind == ArgumentKind::Complex) part.kind = ArgumentKind::Real;
    const auto bits_of_part = [&] {
      const Passing passing{function, parameter, part};
      return parameter.element == ElementType::C64 ? passing.real<float>(0x1.ffffffp127)
                                                   : passing.real<double>(HUGE_VAL);
    };
    const std::uint64_t real_bits = bits_of_part();
    part = Argument(value.imaginary).value();
    if (parameter.element == ElementType::C64) return {real_bits | bits_of_part() << 32, 0};
    return {real_bits, bits_of_part()};
  }

  [[nodiscard]] std::uint64_t number() const {
    switch (parameter.element) {
      // clang-format off
      case ElementType::Boolean: return integer<bool>();
      case ElementType::I8: return integer<std::int8_t>();
      case ElementType::U8: return integer<std::uint8_t>();
      case ElementType::I16: return integer<std::int16_t>();
      case ElementType::U16: return integer<std::uint16_t>();
      case ElementType::I32: return integer<std::int32_t>();
      case ElementType::U32: return integer<std::uint32_t>();
      case ElementType::I64: return integer<std::int64_t>();
      case ElementType::U64: return integer<std::uint64_t>();
      case ElementType::F8E4M3: return real<f8e4m3>(464);
      case ElementType::F8E5M2: return real<f8e5m2>(61440);
      case ElementType::F16: return real<f16>(65520);
      case ElementType::BF16: return real<bf16>(0x1.ffp127);
      case ElementType::F32: return real<float>(0x1.ffffffp127);
      case ElementType::F64: return real<double>(HUGE_VAL);
      default: mismatch();
        // clang-format on
    }
  }

  void check_elements(ArgumentKind kind) const {
    const bool typed = value.element != ElementType::Other && parameter.element != ElementType::Other;
    if (value.kind != kind || (value.read_only && !parameter.read_only) ||
        (typed && value.element != parameter.element)) {
      mismatch();
    }
  }

  [[nodiscard]] std::uint64_t pointer() const {
    const bool is_tensor = value.kind == ArgumentKind::Tensor;
    check_elements(is_tensor ? ArgumentKind::Tensor : ArgumentKind::Pointer);
    if (is_tensor) static_cast<void>(value.tensor.contiguous());
    return aligned_address();
  }

  void tensor(Backend& backend, TensorArgument& packed) const {
    check_elements(ArgumentKind::Tensor);
    if (value.tensor.extents.rank() > std::ssize(parameter.tile)) {
      fail(ErrorKind::InvalidArgument, "`{}` of {} has {} axes, but was given a tensor with {}.", parameter.name,
           function.name, parameter.tile.size(), value.tensor.extents.rank());
    }
    static_cast<void>(aligned_address());
    describe_tensor(value.tensor, packed);
    check_tile_count(packed);
    if (function.uses_tensor_maps && fact_about(packed, size_of(value.element)) != Fact::Unknown) {
      backend.map_tensor(parameter, packed);
    }
  }

  // `tiles` numbers them in 32 bits.
  void check_tile_count(const TensorArgument& packed) const {
    double count = 1;
    for (const std::int64_t extent : packed.extents) count *= static_cast<double>(extent);
    if (count < 0x1p32) return;
    count = 1;
    for (std::size_t back = 0; back < parameter.tile.size(); ++back) {
      count *= static_cast<double>(cdiv(packed.extents[back], parameter.tile[parameter.tile.size() - 1 - back]));
    }
    if (count < 0x1p32) return;
    fail(ErrorKind::InvalidArgument, "`{}` of {} has {} tiles, and the limit is 2^32 - 1. Use larger tiles.",
         parameter.name, function.name, count);
  }

  [[nodiscard]] std::uint64_t aligned_address() const {
    const auto address = reinterpret_cast<std::uintptr_t>(value.region.address);
    if (address % 16 != 0 && parameter.element != ElementType::Other && address % size_of(parameter.element) != 0) {
      fail(ErrorKind::InvalidArgument, "`{}` of {} is {}, but its address {:#x} is not a multiple of {}.",
           parameter.name, function.name, parameter_text(parameter), address, size_of(parameter.element));
    }
    return address;
  }
};

struct AddressRange {
  std::uintptr_t begin, end;

  [[nodiscard]] bool empty() const { return begin == end; }
  [[nodiscard]] bool meets(AddressRange other) const {
    return other.begin < end && begin < other.end && !other.empty();
  }
};

AddressRange range_of(const Argument& argument) {
  const ArgumentValue& value = argument.value();
  const auto first = reinterpret_cast<std::uintptr_t>(value.region.address);
  const bool is_memory = (value.kind == ArgumentKind::Pointer || value.kind == ArgumentKind::Tensor) && first != 0;
  return {first, first + (!is_memory ? 0 : value.region.bytes == kUnknownSize ? 1 : value.region.bytes)};
}

}  // namespace

Facts facts_about(Arguments arguments) {
  Facts facts;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ArgumentValue& value = arguments[i].value();
    if (value.kind == ArgumentKind::Pointer) {
      if (reinterpret_cast<std::uintptr_t>(value.region.address) % 16 == 0) facts.add(i, Fact::Aligned);
    } else if (is_integer(value)) {
      if (value.integer % 16 == 0) facts.add(i, Fact::Aligned);
      if (value.integer == 1) facts.add(i, Fact::One);
    } else if (value.kind == ArgumentKind::Tensor) {
      TensorArgument tensor;
      describe_tensor(value.tensor, tensor);
      facts.add(i, fact_about(tensor, size_of(value.element)));
    }
  }
  return facts;
}

bool input_overlaps_output(const Function& function, Arguments arguments) {
  for (std::size_t out = 0; out < arguments.size(); ++out) {
    const AddressRange written = range_of(arguments[out]);
    for (std::size_t in = 0; in < arguments.size() && !written.empty() && !function.parameters[out].read_only; ++in) {
      if (function.parameters[in].read_only && written.meets(range_of(arguments[in]))) return true;
    }
  }
  return false;
}

void add_overlaps(Arguments arguments, std::vector<ArgumentPair>& pairs) {
  for (std::size_t later = 1; later < arguments.size(); ++later) {
    const AddressRange range = range_of(arguments[later]);
    for (std::size_t earlier = 0; earlier < later && !range.empty(); ++earlier) {
      const ArgumentPair pair(earlier, later);
      if (range.meets(range_of(arguments[earlier])) && std::ranges::count(pairs, pair) == 0) pairs.push_back(pair);
    }
  }
}

PackedArguments::PackedArguments(const Function& function, Arguments arguments, Queue& queue, bool follows_writes)
    : count_(arguments.size()) {
  std::size_t tensor_count = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Passing passing{function, function.parameters[i], arguments[i].value()};
    addresses_[i] = &values_[i];
    if (passing.parameter.kind == ParameterKind::Pointer) {
      values_[i][0] = passing.pointer();
      queue.use(passing.value.region);
      if (!follows_writes && !passing.parameter.read_only) note_written(passing.value.region);
    } else if (passing.parameter.kind == ParameterKind::Tensor) {
      if (tensor_count == tensors_.size()) {
        fail(ErrorKind::InvalidArgument, "{} has more than the limit of {} tensors.", function.name, tensors_.size());
      }
      addresses_[i] = &tensors_[tensor_count];
      passing.tensor(queue.backend, tensors_[tensor_count++]);
      queue.use(passing.value.region);
      if (!follows_writes && !passing.parameter.read_only) note_written(passing.value.region);
    } else if (passing.value.kind == ArgumentKind::Bytes) {
      if (passing.value.region.bytes != passing.parameter.bytes) passing.mismatch();
      addresses_[i] = passing.value.region.address;
    } else if (is_complex(passing.parameter.element)) {
      values_[i] = passing.complex_number();
    } else {
      values_[i][0] = passing.number();
    }
  }
}

}  // namespace tegula::detail
