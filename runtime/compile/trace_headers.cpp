#include "compile/trace_headers.hpp"

#include <algorithm>
#include <deque>

#include "base/format.hpp"
#include "base/process.hpp"

namespace tegula::detail {
namespace {

struct TraceHeaders {
  TraceHeaders() : headers(language_headers().begin(), language_headers().end()) {
    constexpr std::string_view kStandsIn = "// stands in for:";
    for (const Header& stand_in : language_headers()) {
      const std::string_view whole = stand_in.text;
      for (const std::string_view line : split_text(whole.substr(0, whole.find("\n#")), '\n')) {
        if (line.starts_with(kStandsIn)) replace(split_text(line.substr(kStandsIn.size()), ' '), stand_in);
      }
    }
  }

  void replace(const std::vector<std::string_view>& names, const Header& stand_in) {
    const std::string& include = includes.emplace_back(text_of("#include <{}>\n", stand_in.name));
    for (Header& header : headers) {
      const bool is_named = std::ranges::any_of(
          names, [&](std::string_view name) { return header.name == text_of("tegula/dsl/{}", name); });
      if (is_named) header.text = include.c_str();
    }
  }

  std::vector<Header> headers;
  std::deque<std::string> includes;
};

}  // namespace

std::span<const Header> trace_headers() { return immortal<TraceHeaders>().headers; }

}  // namespace tegula::detail
