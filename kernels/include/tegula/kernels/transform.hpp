// A function of each element of some arrays, and a reduction of it, in one launch and with no kernel to write.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <optional>
#include <string>
#include <tegula/kernels/operand.hpp>
#include <tegula/kernels/tiling.hpp>
#include <tegula/stream.hpp>
#include <tuple>
#include <utility>
#include <vector>

/// A function of plain numbers, written in place: TG_LAMBDA((auto x, float a) { return a * sin(x); }). It is kept as
/// text, so it captures nothing, and macros in it are not expanded.
#define TG_LAMBDA(...) ::tegula::Lambda(#__VA_ARGS__, __FILE__, __LINE__)

namespace tegula {

/// The text of a lambda in the kernel language, with or without its `[]`.
struct Lambda {
  /// Errors are reported at this file and line.
  Lambda(std::string source, std::string in_file = "lambda", int at_line = 1)
      : text(std::move(source)), file(std::move(in_file)), line(at_line) {}
  Lambda(const char* source) : Lambda(std::string(source)) {}
  template <class Function>
  requires(!std::is_convertible_v<Function, std::string>) Lambda(const Function& /*compiled*/) : line(0) {
    static_assert(detail::Impossible<Function>, "the function must be kept as text: write TG_LAMBDA((auto x) { ... })");
  }

  /// The same function, compiled with these options.
  [[nodiscard]] Lambda with(const Options& changed) const {
    Lambda result = *this;
    result.options = changed;
    return result;
  }
  /// The same function, over tiles of this size instead of the library's choice.
  [[nodiscard]] Lambda with(const Tiling& changed) const {
    Lambda result = *this;
    result.tiling = changed;
    return result;
  }

  friend bool operator==(const Lambda&, const Lambda&) = default;

  std::string text, file;
  int line;
  Options options;
  Tiling tiling;
};

/// An input whose elements are their own coordinates along an axis, as `int64_t`.
struct Coordinate {
  int axis = 0;
};

/// The axis that `transform_reduce` folds away. A negative one counts from the last.
struct Along {
  int axis = 0;
};

// NOLINTNEXTLINE(readability-identifier-naming): Thrust's names
enum Fold { plus, multiplies, minimum, maximum, logical_and, logical_or };

namespace detail {

/// An input or an output, without its C++ type.
struct Elements {
  template <class T>
  Elements(const Tensor<T>& tensor) : value(tensor), element(element_type_of<OurTwin<std::remove_const_t<T>>>) {
    static_assert(element_type_of<OurTwin<std::remove_const_t<T>>> != ElementType::Other,
                  "transform takes arrays of numbers: write a kernel for structs");
  }
  template <class T>
  Elements(const Span<T>& span) : Elements(Tensor<T>(span, {span.size()})) {
    is_flat = true;
  }
  Elements(const tegula::AnyTensor& tensor) : value(tensor), element(tensor.element()) {}
  template <class T>
  requires std::is_arithmetic_v<T> || Real<T> || AnyComplex<T> Elements(const T& number)
      : value(number), element(std::is_same_v<T, long double> ? ElementType::F64 : element_type_of<T>) {}
  Elements(Coordinate coordinate) : value(coordinate.axis), element(ElementType::I64), is_coordinate(true) {}
  Elements(Argument argument, ElementType type) : value(std::move(argument)), element(type) {}
  template <class T>
  Elements(T* /*pointer*/) {
    static_assert(Impossible<T>, "a raw pointer has no size: pass tg::Span(pointer, count), or a tg::Tensor");
  }
  template <class T>
  Elements(const std::vector<T>& /*on_host*/) {
    static_assert(Impossible<T>, "a std::vector is in the host's memory: pass stream.upload(vector)");
  }

  [[nodiscard]] bool is_array() const { return value.value().kind == ArgumentKind::Tensor; }

  Argument value;
  ElementType element = ElementType::Other;
  bool is_flat = false;  // As an output, it takes any shape of its size.
  bool is_coordinate = false;
};

template <class Array>
std::vector<Elements> outputs_of(const Array& array) {
  return {array};
}
template <class... Arrays>
std::vector<Elements> outputs_of(const std::tuple<Arrays...>& arrays) {
  return std::apply([](const auto&... each) { return std::vector<Elements>{each...}; }, arrays);
}

}  // namespace detail

/// How `transform_reduce` combines two values: by a `Fold`, or by an associative and commutative function.
struct Reduction {
  Reduction(Fold known) : fold(known) {}
  /// `neutral` changes no value that it is combined with. It may be combined any number of times.
  Reduction(Lambda combining, detail::Elements neutral)
      : function(std::move(combining)), identity(std::move(neutral)) {}

  Fold fold = plus;
  std::optional<Lambda> function;
  std::optional<detail::Elements> identity;
};

namespace detail::untyped {

void transform(const Stream&, const Lambda&, std::vector<Elements> outputs, const std::vector<Elements>& inputs);
void transform_reduce(const Stream&, const Lambda&, const Reduction&, std::optional<Along>,
                      std::vector<Elements> outputs, const std::vector<Elements>& inputs);

}  // namespace detail::untyped

/// out = f(inputs...), element by element. An input is a buffer, a span, a tensor, a number or a `Coordinate`, and
/// shapes broadcast as in NumPy. If f returns a `tuple`, `out` is a `std::tie` of up to four arrays.
template <class Out, class... Inputs>
void transform(const Stream& stream, const Lambda& f, const Out& out, const Inputs&... inputs) {
  detail::untyped::transform(stream, f, detail::outputs_of(out), {detail::Elements(inputs)...});
}

/// The one element of `total` is the reduction of f(inputs...) over all elements. Repeating the call repeats its bits.
template <class Out, class... Inputs>
void transform_reduce(const Stream& stream, const Lambda& f, const Reduction& reduction, const Out& total,
                      const Inputs&... inputs) {
  detail::untyped::transform_reduce(stream, f, reduction, {}, detail::outputs_of(total), {detail::Elements(inputs)...});
}

/// The same along one axis, which `totals` lacks or has with extent 1.
template <class Out, class... Inputs>
void transform_reduce(const Stream& stream, const Lambda& f, const Reduction& reduction, const Along& along,
                      const Out& totals, const Inputs&... inputs) {
  detail::untyped::transform_reduce(stream, f, reduction, along, detail::outputs_of(totals),
                                    {detail::Elements(inputs)...});
}

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
