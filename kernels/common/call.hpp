// What every host function does before it launches: check its arguments, and find its kernel.
#pragma once
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tegula/argument.hpp>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/rehearsal.hpp>

#include "common/overlap.hpp"

namespace tegula::detail::untyped {

inline bool is_given(const Argument& pointer) { return pointer.value().region.address != nullptr; }
inline ElementType element_of(const Argument& memory) { return memory.value().element; }
inline int bytes_of(const Argument& memory) { return static_cast<int>(size_of(element_of(memory))); }

/// The first line of every host function, which passes itself and its arguments. Under TEGULA_RECORD it notes what the
/// call would launch on other cards.
template <class Function, class... Given>
void record_call(const Function& function, const Stream& stream, const Given&... arguments) {
  if (records_calls()) record_on_every_card(stream, [&](const Stream& idle) { function(idle, arguments...); });
}

/// Checks the arguments of one call. Each failure is an `Error` that names the function and the parameter.
class Call {
 public:
  explicit Call(const char* function) : function_(function) {}

  [[noreturn]] void refuse(const std::string& why) const;
  /// The product of sizes, none of which may be negative.
  [[nodiscard]] std::int64_t count(std::initializer_list<std::int64_t> sizes) const;

  /// The inputs that an output may be, element for element.
  using InPlace = std::initializer_list<std::string_view>;

  /// An input. It must hold `count` elements, if its size is known, and must not be null unless `count` is 0.
  void reads(const char* parameter, const Argument& memory, std::int64_t count);
  /// An output, declared after every input. It must also share no memory with any array declared before it.
  void writes(const char* parameter, const Argument& memory, std::int64_t count, InPlace may_be = {});
  /// The same for tensors, which must outlive these calls.
  void reads(const char* parameter, const tegula::AnyTensor& tensor);
  void writes(const char* parameter, const tegula::AnyTensor& tensor, InPlace may_be = {});

 protected:
  void reads(const char* parameter, const HostTensor& view, ElementType element);
  /// Makes an output of the array that was declared last.
  void last_is_written(InPlace may_be) const;

 private:
  struct Declared {
    const char* parameter;
    Footprint place;
  };

  const char* function_;
  std::array<Declared, 16> arrays_;  // as many as `linear` can have
  std::size_t declared_ = 0;
};

/// `kernel` with these types for its first template parameters. The host compiler then checks a kernel once, for any
/// one type, and not once for each that the library takes. The result has `early_start` and `avoid_spills` on.
const DynamicKernel& retyped(const DynamicKernel& kernel, ElementType first, ElementType second = ElementType::Other,
                             ElementType third = ElementType::Other);

/// Uninitialised memory of a run-time element type, for one stream.
class Scratch {
 public:
  Scratch(const Stream& stream, ElementType element, std::int64_t count)
      : bytes_(stream.scratch<std::byte>(count * size_of(element))), element_(element) {}
  operator Argument() const { return Argument::pointer(bytes_, element_); }

 private:
  Buffer<std::byte> bytes_;
  ElementType element_;
};

/// The type that arithmetic on elements of this type is done in.
ElementType widened(ElementType element);

/// Clears the first `count` elements.
void clear(const Stream& stream, const Argument& memory, std::int64_t count);

}  // namespace tegula::detail::untyped
