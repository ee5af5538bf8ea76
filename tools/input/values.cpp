#include "input/values.hpp"

#include <algorithm>
#include <charconv>
#include <span>
#include <tegula/visit_element.hpp>

#include "bench/host_data.hpp"
#include "input/input_error.hpp"

namespace tegula::tools {
namespace {

constexpr NpyType kFloat32{'f', 4};

template <class T, class... Format>
std::optional<T> parse_whole(std::string_view text, Format... format) {
  T value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value, format...);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

std::optional<std::uint64_t> parse_magnitude(std::string_view digits) {
  digits = digits.substr(0, digits.find_last_not_of("uUlL") + 1);
  if (digits.starts_with("0x") || digits.starts_with("0X")) return parse_whole<std::uint64_t>(digits.substr(2), 16);
  if (digits.starts_with("0b") || digits.starts_with("0B")) return parse_whole<std::uint64_t>(digits.substr(2), 2);
  return parse_whole<std::uint64_t>(digits);
}

// Whether NumPy has to hold this type as float32.
bool numpy_lacks(ElementType type) {
  return type == ElementType::BF16 || type == ElementType::F8E4M3 || type == ElementType::F8E5M2;
}

NpyType numpy_type(ElementType type) {
  if (numpy_lacks(type)) return kFloat32;
  if (is_complex(type)) return {'c', static_cast<int>(size_of(type))};
  return visit_element(type, []<class T>(T) {
    const char kind = std::is_same_v<T, bool> ? 'b' : !std::is_integral_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    return NpyType{kind, sizeof(T)};
  });
}

template <class T>
std::span<T> elements(std::vector<std::byte>& bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class To, class From>
std::vector<std::byte> converted(std::vector<std::byte>& bytes) {
  const std::span<From> from = elements<From>(bytes);
  std::vector<std::byte> result(from.size() * sizeof(To));
  std::transform(from.begin(), from.end(), elements<To>(result).begin(),
                 [](From x) { return static_cast<To>(static_cast<float>(x)); });
  return result;
}

HostArray read_array(std::string_view path, const Parameter& parameter) {
  NpyArray file = read_npy(std::filesystem::path(path));
  const ElementType element = parameter.element;
  if (const NpyType wanted = numpy_type(element); file.type != wanted) {
    throw InputError("{} holds {}, but `{}` points to {}. Save it as {}, or choose another type with -D.", path,
                     file.type.name(), parameter.name, name_of(element), wanted.name());
  }
  if (numpy_lacks(element))
    file.bytes = visit_element(element, [&]<class T>(T) { return converted<T, float>(file.bytes); });
  return {element, std::move(file.shape), std::move(file.bytes)};
}

Shape parse_shape(std::string_view text) {
  constexpr std::size_t kMostGeneratedAxes = 32;
  Shape shape;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find('x', at), text.size());
    const std::optional<std::int64_t> extent = parse_whole<std::int64_t>(text.substr(at, end - at));
    if (!extent || *extent < 0)
      throw InputError("a shape is extents from 0 to 2^63-1 with `x` between them, such as 1000 or 4x64");
    shape.push_back(*extent);
    at = end + 1;
  }
  if (shape.size() > kMostGeneratedAxes) throw InputError("a shape has at most {} axes", kMostGeneratedAxes);
  return shape;
}

template <class T>
void fill(std::span<T> values, std::string_view pattern, std::string_view name, std::size_t parts) {
  using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
  if (pattern == "iota") {
    for (std::size_t i = 0; i < values.size() / parts; ++i) values[i * parts] = static_cast<T>(static_cast<Wide>(i));
  } else if (pattern == "random") {
    std::uint64_t seed = 0;
    for (const char c : name) seed = seed * 131 + static_cast<unsigned char>(c);
    bench::fill_random(values, seed, [](bench::Random& random) {
      if constexpr (std::is_integral_v<T>) {
        return random.below(std::is_same_v<T, bool> ? 2 : 100);
      } else {
        return random.uniform();
      }
    });
  }
}

HostArray generate(std::string_view pattern, const Shape& shape, const Parameter& parameter, std::size_t memory_limit) {
  const auto size = static_cast<std::int64_t>(size_of(parameter.element));
  const auto bytes = static_cast<std::size_t>(element_count(shape, size) * size);
  if (bytes > memory_limit)
    throw InputError("that is {} MiB, and the device's memory is {} MiB", bytes >> 20, memory_limit >> 20);
  HostArray array{parameter.element, shape, std::vector<std::byte>(pattern == "zeros" ? 0 : bytes)};
  visit_element(array.element, [&]<class T>(T) {
    fill(elements<T>(array.bytes), pattern, parameter.name, is_complex(array.element) ? 2 : 1);
  });
  return array;
}

// Such as 2i, or 1.5-2e-3j.
std::optional<Argument> parse_complex(std::string_view text) {
  text.remove_suffix(1);
  double real = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), real).ptr;
  std::string_view rest = text.substr(static_cast<std::size_t>(end - text.data()));
  if (rest.size() == text.size()) return std::nullopt;
  if (rest.empty()) return Argument(complex<double>(0, real));
  const bool negative = rest.starts_with('-');
  if (!negative && !rest.starts_with('+')) return std::nullopt;
  const std::optional<double> imaginary = parse_whole<double>(rest.substr(1));
  return imaginary ? std::optional(Argument(complex<double>(real, negative ? -*imaginary : *imaginary))) : std::nullopt;
}

}  // namespace

std::optional<Argument> parse_number(std::string_view text) {
  if (text.ends_with('i') || text.ends_with('j')) return parse_complex(text);
  if (text == "true" || text == "false") return Argument(text == "true");
  const bool negative = text.starts_with('-');
  std::string digits(text.substr(negative || text.starts_with('+') ? 1 : 0));
  if (digits.starts_with('-') || digits.starts_with('\'')) return std::nullopt;
  std::erase(digits, '\'');
  if (digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9')
    return std::nullopt;  // Octal, or padded?
  if (const std::optional<std::uint64_t> magnitude = parse_magnitude(digits)) {
    if (!negative) return Argument(*magnitude);
    if (*magnitude <= std::uint64_t{1} << 63) return Argument(static_cast<std::int64_t>(-*magnitude));
  }
  if (digits != "inf" && (digits.ends_with('f') || digits.ends_with('F'))) digits.pop_back();
  if (const std::optional<double> real = parse_whole<double>(digits)) return Argument(negative ? -*real : *real);
  return std::nullopt;
}

std::optional<std::int64_t> integer_of(const Argument& number) {
  using Kind = detail::ArgumentKind;
  const auto value = static_cast<std::int64_t>(number.value().integer);
  const bool fits = number.value().kind == Kind::Signed || (number.value().kind == Kind::Unsigned && value >= 0);
  return fits ? std::optional(value) : std::nullopt;
}

HostArray make_array(std::string_view value, const Parameter& parameter, std::size_t memory_limit) {
  if (parameter.element == ElementType::Other) {
    throw InputError("`{}` points to something other than numbers, which only a C++ program can pass.", parameter.name);
  }
  const std::size_t colon = value.find(':');
  const std::string_view pattern = colon == std::string_view::npos ? "" : value.substr(0, colon);
  if (pattern == "zeros" || pattern == "iota" || pattern == "random") {
    try {
      return generate(pattern, parse_shape(value.substr(colon + 1)), parameter, memory_limit);
    } catch (const InputError& error) {
      throw InputError("{}={}: {}.", parameter.name, excerpt(value), error.what());
    } catch (const std::bad_alloc&) {
      throw InputError("{}={}: that is more memory than this process can have.", parameter.name, excerpt(value));
    }
  }
  std::error_code ignored;
  if (!value.ends_with(".npy") && !std::filesystem::exists(value, ignored)) {
    throw InputError(
        "`{}` is an array, and `{}` is no file. Give a .npy file, zeros:SHAPE, iota:SHAPE or random:SHAPE.",
        parameter.name, excerpt(value));
  }
  return read_array(value, parameter);
}

AnyTensor as_tensor(const Span<std::byte>& memory, const Shape& shape, const Parameter& parameter) {
  if (shape.size() > parameter.tile.size()) {
    throw InputError("`{}` is cut in tiles of {} axes, but its array has {}. Reshape the array.", parameter.name,
                     parameter.tile.size(), shape.size());
  }
  return {memory, parameter.element, shape.empty() ? Shape{1} : shape};
}

NpyArray to_numpy(HostArray array) {
  if (numpy_lacks(array.element)) {
    array.bytes = visit_element(array.element, [&]<class T>(T) { return converted<float, T>(array.bytes); });
  }
  return {numpy_type(array.element), std::move(array.shape), std::move(array.bytes)};
}

}  // namespace tegula::tools
