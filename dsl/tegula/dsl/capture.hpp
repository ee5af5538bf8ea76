// TG_KERNEL and TG_INLINE: how a host program names a kernel and finds its text. The runtime defines `Kernel`.
#pragma once

#if defined(TG_JIT) || defined(__CUDACC_RTC__)

#define TG_KERNEL(...) static_assert(true)
#define TG_TYPE(Name) static_assert(true)
#define TG_INLINE(...) __VA_ARGS__

#else

#include <tegula/dsl/claims.hpp>
#include <tegula/dsl/constant.hpp>

namespace tegula {

struct Options;

namespace detail {

template <class Spec, class... Types>
class Kernel;

struct Never;

template <class T>
struct TypeTag {};

// The text of an embedded file, or one TG_INLINE and a link to the one before it.
struct CapturedText {
  const char* text;
  const char* file;
  int line;
  const char* (*scope)();  // Gives a function's signature, which spells the namespaces around a TG_INLINE.
  bool using_tegula;
  const CapturedText* previous;
};

// Converts to whichever type a template's constant has.
struct AnyConstant {
  long long value;

  template <ConstantValue T>
  constexpr operator T() const {
    return static_cast<T>(value);
  }
};

template <int COUNT>
struct ConstantList {
  enum { kCount = COUNT };
  long long values[COUNT + 1];
};

template <class... Values>
constexpr ConstantList<sizeof...(Values)> list_constants(Values... constants) {
  return {{constants.value..., 0}};
}

// `Delay` puts the call off until it is known whether the kernel is a template.
template <class Delay = void, class... Parameters>
constexpr auto address_of(void (*function)(Parameters...)) {
  return function;
}

// Each TG_INLINE adds an overload that takes a higher rank, so a call with the top rank finds the latest.
template <int N>
struct InlineRank : InlineRank<N - 1> {};
template <>
struct InlineRank<0> {};
using TopInlineRank = InlineRank<100>;

struct InlineLink {
  int rank;
  const CapturedText* text;
};

constexpr bool is_kernel_file(const char* path) {
  const char suffix[] = ".tg.hpp";
  int length = 0;
  while (path[length] != 0) ++length;
  for (int i = 0; i < 7; ++i) {
    if (length < 7 || path[length - 7 + i] != suffix[i]) return false;
  }
  return true;
}

constexpr bool is_inline(InlineLink latest, const char* file) {
  return latest.rank != 0 && (!is_kernel_file(file) || is_kernel_file(latest.text->file));
}

// A kernel is known by its TG_KERNEL's place, with any TG_INLINEs of that file, or else by all of its TG_INLINEs.
// Only a path's last part is the same however the file is included.
inline bool declare_kernel(KernelClaims& claims, InlineLink latest, const char* file, int line, const char* words) {
  unsigned long long place = claim_digest(claim_digest(static_cast<unsigned>(line), base_name(file)), words);
  unsigned long long whole = is_inline(latest, file) ? claim_digest(0, words) : place;
  for (const CapturedText* piece = is_inline(latest, file) ? latest.text : nullptr; piece; piece = piece->previous) {
    whole = claim_digest(whole, piece->text);
    if (__builtin_strcmp(piece->file, file) == 0) place = claim_digest(place, piece->text);
  }
  return claim_kernel(claims, KernelClaims::kDeclared, place, whole, file);
}

}  // namespace detail

// Found only where `using namespace tegula` is in force.
constexpr bool tegula_is_used(int /*better_match*/) { return true; }

}  // namespace tegula

constexpr bool tegula_is_used(long /*worse_match*/) { return false; }
constexpr tegula::detail::InlineLink tegula_latest_inline(tegula::detail::InlineRank<0> /*rank*/) {
  return {0, nullptr};
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations

// The second declaration of `function` makes `function<...>` parse even when the kernel is no template. The embedded
// text is an ordinary symbol, so that a static library keeps it; its name is what a linker's error will show.
#define TG_KERNEL(Name, function, ...)                                                                                \
  [[maybe_unused]] extern const ::tegula::detail::CapturedText Name##_needs_tegula_embed;                             \
  inline ::tegula::detail::KernelClaims Name##_tegula_claims;                                                         \
  [[maybe_unused]] static const bool Name##_tegula_declared =                                                         \
      ::tegula::detail::declare_kernel(Name##_tegula_claims, tegula_latest_inline(::tegula::detail::TopInlineRank{}), \
                                       __FILE__, __LINE__, #function " " #__VA_ARGS__);                               \
  struct Name##TegulaPlain {                                                                                          \
    template <class Delay>                                                                                            \
    static constexpr auto plain() {                                                                                   \
      return ::tegula::detail::address_of<Delay>(function);                                                           \
    }                                                                                                                 \
  };                                                                                                                  \
  template <::tegula::detail::Never*>                                                                                 \
  void function(::tegula::detail::Never&);                                                                            \
  struct Name##TegulaSpec : Name##TegulaPlain {                                                                       \
    static constexpr const char* kFile = __FILE__;                                                                    \
    static const ::tegula::detail::KernelClaims* claims() { return &Name##_tegula_claims; }                           \
    static constexpr const char* kFunction = #function;                                                               \
    static constexpr const char* kConstants = #__VA_ARGS__;                                                           \
    static constexpr auto kInline = tegula_latest_inline(::tegula::detail::TopInlineRank{});                          \
    template <bool TEGULA_INLINE = ::tegula::detail::is_inline(kInline, __FILE__)>                                    \
    static const ::tegula::detail::CapturedText* text() {                                                             \
      if constexpr (TEGULA_INLINE) {                                                                                  \
        return kInline.text;                                                                                          \
      } else {                                                                                                        \
        return &Name##_needs_tegula_embed;                                                                            \
      }                                                                                                               \
    }                                                                                                                 \
    struct Constants {                                                                                                \
      __VA_OPT__(::tegula::Constant __VA_ARGS__;)                                                                     \
    };                                                                                                                \
    static constexpr auto defaults() {                                                                                \
      __VA_OPT__([[maybe_unused]] ::tegula::Constant __VA_ARGS__;)                                                    \
      return ::tegula::detail::list_constants(__VA_ARGS__);                                                           \
    }                                                                                                                 \
    template <class... TegulaTypes>                                                                                   \
    struct Of {                                                                                                       \
      template <::tegula::detail::AnyConstant... TEGULA_VALUES>                                                       \
      static constexpr auto with() {                                                                                  \
        return ::tegula::detail::address_of(function<TegulaTypes..., TEGULA_VALUES...>);                              \
      }                                                                                                               \
    };                                                                                                                \
  };                                                                                                                  \
  template <class... TegulaTypes>                                                                                     \
  struct Name : ::tegula::detail::Kernel<Name##TegulaSpec, TegulaTypes...> {                                          \
    Name() : Name::Kernel(Name##TegulaSpec::Constants{}) {}                                                           \
    explicit Name(const Name##TegulaSpec::Constants& tegula_values) : Name::Kernel(tegula_values) {}                  \
    Name(const Name##TegulaSpec::Constants& tegula_values, const ::tegula::Options& tegula_options)                   \
        : Name::Kernel(tegula_values, tegula_options) {}                                                              \
  }

// Links the text of a struct's file, as TG_KERNEL does a kernel's, so that a library can compile its kernels with it.
#define TG_TYPE(Name)                                                                     \
  [[maybe_unused]] extern const ::tegula::detail::CapturedText Name##_needs_tegula_embed; \
  inline const char* tegula_text_of(::tegula::detail::TypeTag<Name> /*type*/) {           \
    return Name##_needs_tegula_embed.text;                                                \
  }                                                                                       \
  static_assert(__is_trivially_copyable(Name), "a TG_TYPE is passed to kernels, so it must be plain data")

#define TG_DETAIL_JOIN(a, b) a##b
#define TG_DETAIL_INLINE(id, quoted)                                                                                  \
  [[maybe_unused]] static const char* TG_DETAIL_JOIN(tegula_scope_, id)() { return __PRETTY_FUNCTION__; }             \
  static constexpr auto TG_DETAIL_JOIN(tegula_before_, id) = tegula_latest_inline(::tegula::detail::TopInlineRank{}); \
  static constexpr ::tegula::detail::CapturedText TG_DETAIL_JOIN(tegula_text_, id) = {                                \
      quoted,                                                                                                         \
      __FILE__,                                                                                                       \
      __LINE__,                                                                                                       \
      TG_DETAIL_JOIN(tegula_scope_, id),                                                                              \
      tegula_is_used(0),                                                                                              \
      TG_DETAIL_JOIN(tegula_before_, id).text};                                                                       \
  [[maybe_unused]] static constexpr ::tegula::detail::InlineLink tegula_latest_inline(                                \
      ::tegula::detail::InlineRank<TG_DETAIL_JOIN(tegula_before_, id).rank + 1>) {                                    \
    return {TG_DETAIL_JOIN(tegula_before_, id).rank + 1, &TG_DETAIL_JOIN(tegula_text_, id)};                          \
  }

// The text is one line, without its comments and with its macros unexpanded. It sees earlier TG_INLINEs in scope.
#define TG_INLINE(...) TG_DETAIL_INLINE(__COUNTER__, #__VA_ARGS__) __VA_ARGS__

// NOLINTEND(bugprone-macro-parentheses)

#endif
