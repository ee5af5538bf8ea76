// A kernel's parameters and arguments as run-time values.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <tegula/buffer.hpp>
#include <tegula/element_type.hpp>
#include <tegula/tensor.hpp>
#include <type_traits>
#include <vector>

namespace tegula {

/// A parameter as the compiler saw it.
struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::Number;
  ElementType element = ElementType::Other;  ///< A number's type, or that of what a pointer or tensor refers to.
  bool read_only = false;                    ///< Whether a pointer or tensor refers to `const`.
  std::size_t bytes = 0;                     ///< The size of the parameter itself.
  std::vector<int> tile;                     ///< A tensor's tile extents.
};

namespace detail {

template <class T>
concept Real = std::is_floating_point_v<T> || std::is_same_v<T, f16> || std::is_same_v<T, bf16> ||
    std::is_same_v<T, f8e4m3> || std::is_same_v<T, f8e5m2>;

template <class T>
concept AnyComplex = is_complex(element_type_of<T>);

enum class ArgumentKind : std::uint8_t { Pointer, Signed, Unsigned, Real, Complex, Bytes, Tensor };

struct ArgumentValue {
  ArgumentKind kind = ArgumentKind::Pointer;
  bool read_only = false;
  bool is_enumerator = false;                // Its bytes are passed, and `integer` is for a tuner's key.
  ElementType element = ElementType::Other;  // Of a pointer; `Other` passes for any.
  std::uint64_t integer = 0;
  double real = 0, imaginary = 0;
  Region region;  // What a pointer or tensor refers to, or where a struct lies on the host.
  HostTensor tensor;
};

}  // namespace detail

/// One argument of a `DynamicKernel`. It owns no device memory, so a buffer must outlive it; a span or a tensor need
/// not.
class Argument {
 public:
  Argument(std::nullptr_t = nullptr) noexcept {}
  explicit Argument(const detail::ArgumentValue& value) noexcept : value_(value) {}

  template <class T>
  requires std::is_integral_v<T> Argument(T integer)
  noexcept {
    value_.kind = std::is_signed_v<T> ? detail::ArgumentKind::Signed : detail::ArgumentKind::Unsigned;
    value_.integer = static_cast<std::uint64_t>(+integer);
  }
  template <detail::Real T>
  Argument(T real) noexcept {
    value_.kind = detail::ArgumentKind::Real;
    value_.real = static_cast<double>(real);
  }
  template <detail::AnyComplex T>
  Argument(const T& number) noexcept {
    value_.kind = detail::ArgumentKind::Complex;
    value_.real = number.real();
    value_.imaginary = number.imag();
  }
  template <class T>
  Argument(const Pointer<T>& pointer) noexcept {
    value_.read_only = std::is_const_v<T>;
    value_.element = element_type_of<T>;
    value_.region = pointer.region();
  }
  template <class T>
  Argument(const Span<T>& span) noexcept : Argument(Pointer<T>(span)) {}
  template <class T>
  Argument(T* raw) noexcept : Argument(Pointer<T>(raw)) {}
  template <class T>
  Argument(const Buffer<T>&&) = delete;  // The argument may outlive the buffer. Give the buffer a name.

  template <class T>
  Argument(const Tensor<T>& tensor) noexcept : Argument(tensor.view(), element_type_of<T>, std::is_const_v<T>) {}
  Argument(const AnyTensor& tensor) noexcept : Argument(tensor.view(), tensor.element(), false) {}

  /// Memory whose element type is known only at run time.
  static Argument pointer(const Span<std::byte>& memory, ElementType element) noexcept {
    Argument argument(memory);
    argument.value_.element = element;
    return argument;
  }
  static void pointer(const Buffer<std::byte>&&, ElementType) = delete;  // Give the buffer a name.
  /// A struct, byte for byte. It is not copied until the launch, so it must outlive this.
  template <class T>
  static Argument bytes_of(const T& value) noexcept {
    static_assert(std::is_trivially_copyable_v<T>, "a kernel's parameter is plain data");
    Argument argument;
    argument.value_.kind = detail::ArgumentKind::Bytes;
    argument.value_.region = {const_cast<T*>(&value), sizeof(T)};
    if constexpr (std::is_enum_v<T>) {
      argument.value_.is_enumerator = true;
      argument.value_.integer = static_cast<std::uint64_t>(value);
    }
    return argument;
  }
  /// The argument keeps a copy of a temporary.
  template <class T>
  static Argument bytes_of(const T&& value) {
    const auto copy = std::make_shared<const T>(value);
    Argument argument = bytes_of(*copy);
    argument.kept_ = copy;
    return argument;
  }

  [[nodiscard]] const detail::ArgumentValue& value() const noexcept { return value_; }

 private:
  Argument(const detail::HostTensor& tensor, ElementType element, bool read_only) noexcept {
    value_.kind = detail::ArgumentKind::Tensor;
    value_.read_only = read_only;
    value_.element = element;
    value_.region = tensor.data;
    value_.tensor = tensor;
  }

  detail::ArgumentValue value_;
  std::shared_ptr<const void> kept_;
};

/// A view of a launch's arguments: a braced list, a vector or an array.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Argument* first, std::size_t count) noexcept : first_(first), count_(count) {}
  Arguments(std::initializer_list<Argument> list) noexcept : Arguments(list.begin(), list.size()) {}
  Arguments(const std::vector<Argument>& list) noexcept : Arguments(list.data(), list.size()) {}

  [[nodiscard]] const Argument* begin() const noexcept { return first_; }
  [[nodiscard]] const Argument* end() const noexcept { return first_ + count_; }
  [[nodiscard]] std::size_t size() const noexcept { return count_; }
  const Argument& operator[](std::size_t index) const noexcept { return first_[index]; }

 private:
  const Argument* first_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace tegula
