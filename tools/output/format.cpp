// fmt's implementation, compiled once. Every other file includes only its declarations, which are far lighter.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {
[[gnu::used]] std::string (*const kFormat)(fmt::string_view, fmt::format_args) = fmt::vformat;
[[gnu::used]] constexpr auto kAssert = fmt::detail::assert_fail;
}  // namespace
