// The class behind TG_KERNEL: a thin typed layer over `DynamicKernel`.
#pragma once
#include <cstddef>
#include <new>
#include <string>
#include <string_view>
#include <tegula/argument.hpp>
#include <tegula/dsl/capture.hpp>
#include <tegula/dsl/tensor_argument.hpp>
#include <tegula/dynamic_kernel.hpp>
#include <type_traits>
#include <utility>

namespace tegula::detail {

// What a parameter of type T accepts. The general case is a struct or an enum, passed as it is.
template <class T>
struct Accepts {
  using Type = const T&;
  static constexpr char kCategory = '-';
  static Argument argument(const T& value) { return Argument::bytes_of(value); }
};

template <class T>
struct Accepts<T*> {
  using Type = const PointerParameter<T>&;
  static constexpr char kCategory = 'p';
  static Argument argument(Type pointer) { return pointer; }
};
template <class T>
struct Accepts<T* __restrict__> : Accepts<T*> {};

template <class T, int... TILE>
struct Accepts<Tiled<T, TILE...>> {
  using Type = const Tensor<T>&;
  static constexpr char kCategory = 't';
  static Argument argument(Type tensor) { return tensor; }
};

// Any integer. The launch checks that it fits.
struct AnyInteger {
  template <Count T>
  AnyInteger(T value) : argument(+value) {}
  template <Enumeration T>
  requires std::is_convertible_v<T, long long> AnyInteger(T value) : argument(+value) {}

  Argument argument;
};

struct AnyNumber {
  template <class T>
  requires Real<T> || Count<T> AnyNumber(T number) : value(static_cast<double>(number)) {}

  double value;
};

template <class T>
requires std::is_integral_v<T>
struct Accepts<T> {
  using Type = const AnyInteger&;
  static constexpr char kCategory = std::is_same_v<T, bool> ? '-' : 'i';
  static Argument argument(Type integer) { return integer.argument; }
};

template <Real T>
struct Accepts<T> {
  using Type = AnyNumber;
  static constexpr char kCategory = '-';
  static Argument argument(Type number) { return number.value; }
};

struct AnyComplexNumber {
  template <class T>
  requires Real<T> || Count<T> || AnyComplex<T> AnyComplexNumber(const T& number) : argument(+number) {}

  Argument argument;
};

template <Complex T>
struct Accepts<T> {
  using Type = const AnyComplexNumber&;
  static constexpr char kCategory = '-';
  static Argument argument(Type number) { return number.argument; }
};

// All that the runtime is told about one TG_KERNEL with one list of types.
struct KernelClass {
  const CapturedText* text;
  const KernelClaims* claims;
  const char* file;  // Of the TG_KERNEL.
  const char* function;
  const char* constants;     // As TG_KERNEL lists them.
  const char* spec;          // These two are results of `spelling`.
  const char* const* types;  // Ends with a null.
  const char* categories;    // For each parameter: 'p' a pointer, 'i' an integer, 't' a tensor, else '-'.
  int constant_count;
  void* specialisations;  // The runtime's list of those made so far.
};

// Finds a specialisation made before with no lock and no allocation. It lives as long as the process.
DynamicKernel specialise(KernelClass& kernel, const void* constants, const Options& options);

template <class T>
const char* spelling() {
  return __PRETTY_FUNCTION__;
}

// The kernel with its default constants. Taking its address is what has the host compiler check its body.
template <class Spec, class... Types, std::size_t... I>
constexpr auto with_defaults(std::index_sequence<I...> /*constants*/) {
  if constexpr (sizeof...(I) + sizeof...(Types) == 0) {
    return Spec::template plain<void>();
  } else {
    return Spec::template Of<Types...>::template with<AnyConstant{Spec::defaults().values[I]}...>();
  }
}

template <class Spec>
inline constexpr int kConstantCount = decltype(Spec::defaults())::kCount;

// A kernel has its own type for `std::complex`.
template <class T>
using InKernel = std::conditional_t<ForeignComplex<T, float>, complex<float>,
                                    std::conditional_t<ForeignComplex<T, double>, complex<double>, T>>;

template <class Spec, class... Types>
using FunctionOf = decltype(with_defaults<Spec, InKernel<Types>...>(std::make_index_sequence<kConstantCount<Spec>>()));

template <class Function>
class Launcher;

template <class... Parameters>
class Launcher<void (*)(Parameters...)> {
  template <class T>
  using For = Accepts<std::remove_cvref_t<T>>;

 public:
  void operator()(const Stream& stream, Grid grid, typename For<Parameters>::Type... arguments) const {
    kernel_.launch(stream, grid, {For<Parameters>::argument(arguments)...});
  }

  /// Compiles and loads the one variant that a launch with these arguments would use.
  void prepare(Device device, typename For<Parameters>::Type... arguments) const {
    kernel_.prepare(device, {For<Parameters>::argument(arguments)...});
  }
  /// Compiles and loads variants that cover every launch, so that none compiles later.
  void warm(Device device) const { kernel_.warm(device); }
  /// How many programs fit on one multiprocessor at once.
  [[nodiscard]] int occupancy(Device device) const { return kernel_.occupancy(device); }

  [[nodiscard]] std::string source(std::string_view architecture = {}) const { return kernel_.source(architecture); }
  [[nodiscard]] std::string ptx(std::string_view architecture = {}) const { return kernel_.compile(architecture).ptx; }
  [[nodiscard]] const std::string& name() const { return kernel_.name(); }
  [[nodiscard]] const Options& options() const { return kernel_.options(); }

  [[nodiscard]] const DynamicKernel& dynamic() const noexcept { return kernel_; }
  operator const DynamicKernel&() const noexcept { return kernel_; }

 protected:
  static constexpr char kCategories[] = {For<Parameters>::kCategory..., '\0'};

  explicit Launcher(DynamicKernel kernel) noexcept : kernel_(std::move(kernel)) {}

 private:
  DynamicKernel kernel_;
};

template <class Spec, class... Types>
class Kernel : public Launcher<FunctionOf<Spec, Types...>> {
  using Base = Launcher<FunctionOf<Spec, Types...>>;

 public:
  using Constants = typename Spec::Constants;

  explicit Kernel(const Constants& values, const Options& with_options = {})
      : Base(specialise(kernel_class(), &values, with_options)), constants(values) {}
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel& other) {
    if (this == &other) return *this;
    Base::operator=(other);
    ::new (const_cast<Constants*>(&constants)) Constants(other.constants);
    return *this;
  }
  ~Kernel() = default;

  const Constants constants;

 private:
  static KernelClass& kernel_class() {
    static const char* const types[] = {spelling<InKernel<Types>>()..., nullptr};
    static KernelClass instance{Spec::text(),         Spec::claims(),   Spec::kFile, Spec::kFunction,
                                Spec::kConstants,     spelling<Spec>(), types,       Base::kCategories,
                                kConstantCount<Spec>, nullptr};
    return instance;
  }
};

}  // namespace tegula::detail
