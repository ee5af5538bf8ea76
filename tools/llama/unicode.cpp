#include "llama/unicode.hpp"

#include <unicode/normalizer2.h>
#include <unicode/regex.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <stdexcept>

namespace llama {
namespace {

std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

icu::UnicodeString from_utf8(std::string_view bytes) { return icu::UnicodeString::fromUTF8(bytes); }

void require_success(UErrorCode status, const std::string& work) {
  if (U_FAILURE(status)) throw std::runtime_error(work + " failed with " + u_errorName(status) + ".");
}

}  // namespace

std::string valid_utf8(std::string_view bytes) { return to_utf8(from_utf8(bytes)); }

std::string take_whole_characters(std::string& pending) {
  auto whole = static_cast<std::int32_t>(pending.size());
  U8_TRUNCATE_IF_INCOMPLETE(pending.data(), 0, whole);
  std::string text = valid_utf8(std::string_view(pending).substr(0, whole));
  pending.erase(0, whole);
  return text;
}

std::u32string code_points(std::string_view text) {
  const icu::UnicodeString units = from_utf8(text);
  std::u32string points;
  for (int i = 0; i < units.length(); i = units.moveIndex32(i, 1)) points += static_cast<char32_t>(units.char32At(i));
  return points;
}

std::string utf8(char32_t code_point) { return to_utf8(icu::UnicodeString(static_cast<UChar32>(code_point))); }

bool is_white_space(char32_t code_point) { return u_isUWhiteSpace(static_cast<UChar32>(code_point)); }

std::string in_normal_form(std::string_view form, std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const auto* normalizer =
      icu::Normalizer2::getInstance(nullptr, form.starts_with("NFK") ? "nfkc" : "nfc",
                                    form.ends_with('C') ? UNORM2_COMPOSE : UNORM2_DECOMPOSE, status);
  require_success(status, "loading " + std::string(form));
  const icu::UnicodeString normal = normalizer->normalize(from_utf8(text), status);
  require_success(status, "normalising the text");
  return to_utf8(normal);
}

struct Pattern::Compiled {
  std::unique_ptr<icu::RegexPattern> pattern;
};

Pattern::Pattern(const std::string& expression, bool is_literal) {
  UErrorCode status = U_ZERO_ERROR;
  std::unique_ptr<icu::RegexPattern> pattern(
      icu::RegexPattern::compile(from_utf8(expression), is_literal ? UREGEX_LITERAL : 0, status));
  require_success(status, "compiling the `pattern` " + expression);
  compiled_ = std::make_shared<Compiled>(Compiled{std::move(pattern)});
}

std::vector<std::string> Pattern::isolate(std::string_view text) const {
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeString units = from_utf8(text);
  const std::unique_ptr<icu::RegexMatcher> matcher(compiled_->pattern->matcher(units, status));
  std::vector<std::string> pieces;
  int done = 0;
  const auto cut = [&](int end) {
    if (end > done) pieces.push_back(to_utf8(units.tempSubStringBetween(done, end)));
    done = end;
  };
  while (U_SUCCESS(status) && matcher->find(status)) {
    cut(matcher->start(status));
    cut(matcher->end(status));
  }
  require_success(status, "splitting the text");
  cut(units.length());
  return pieces;
}

}  // namespace llama
