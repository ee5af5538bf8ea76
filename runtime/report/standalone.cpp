// NVRTC can take every function as device code, and nvcc cannot. So its copy of the source spells `__device__` out.
#include <algorithm>
#include <initializer_list>
#include <tegula/report.hpp>
#include <tegula/source.hpp>
#include <utility>

#include "base/format.hpp"
#include "compile/join.hpp"
#include "text/tokens.hpp"

namespace tegula {
namespace {

using detail::Token;
using detail::TokenKind;

bool is_one_of(const Token& token, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), token.text) != words.end();
}

bool is_macro(const Token& token) {
  return token.kind == TokenKind::Word && token.text.size() > 2 &&
         token.text.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos;
}

// Finds the names of the functions and constant objects that are declared outside any function, in macros too.
class NameFinder {
 public:
  NameFinder(std::vector<Token> tokens, std::vector<const char*>& names) : tokens_(std::move(tokens)), names_(names) {
    std::erase(tokens_, "\\");
    for (const Token& token : tokens_) {
      if (token.kind == TokenKind::Directive) NameFinder(detail::directive_tokens(token), names).read_macro();
    }
    std::erase_if(tokens_, [](const Token& token) { return token.kind == TokenKind::Directive; });
  }

  void read_declarations() {
    while (more()) read_declaration();
  }

 private:
  bool more() const { return at_ < tokens_.size(); }
  bool sees(std::string_view text, std::size_t ahead = 0) const {
    return at_ + ahead < tokens_.size() && tokens_[at_ + ahead] == text;
  }

  void read_macro() {
    if (!sees("define") || tokens_.size() < 3) return;
    at_ = 2;
    if (sees("(") && tokens_[2].text.data() == tokens_[1].text.data() + tokens_[1].text.size()) skip_brackets();
    const std::size_t body = at_;
    if (more() && is_macro(tokens_[at_]) && !sees("(", 1)) ++at_;
    const bool declares =
        more() && (is_one_of(tokens_[at_], {"template", "inline", "constexpr", "explicit", "friend", "struct", "class",
                                            "namespace"}) ||
                   (std::count(tokens_.begin(), tokens_.end(), "template") > 0 && is_macro(tokens_[body])));
    if (declares) read_declarations();
  }

  // Up to its end, or into the namespace or class that it opens.
  void read_declaration() {
    bool settled = false;  // It has been marked, or is no function.
    bool opens_scope = false;
    while (more()) {
      const Token& token = tokens_[at_];
      if (token == ";" || token == "}" || (token == "{" && opens_scope && !settled)) break;
      if (token == "{") {
        skip_brackets();
        if (!sees(",") && !sees("{")) return;  // Else it was a member's initialiser.
      } else if (token == "(" || token == "[" || (token == "<" && !settled)) {
        token == "<" ? skip_template_brackets() : skip_brackets();
      } else if (token == "TG_INLINE") {
        at_ += 2;
      } else if (!settled && (token == "operator" || names_a_function() || names_a_constant_object())) {
        mark();
        settled = true;
        ++at_;
      } else {
        settled = settled || is_one_of(token, {"=", "enum", "typedef", "using", "__global__", "__device__"});
        opens_scope = opens_scope || is_one_of(token, {"namespace", "struct", "class", "union", "extern"});
        ++at_;
      }
    }
    ++at_;
  }

  bool names_a_function() const {
    const Token& token = tokens_[at_];
    return token.kind == TokenKind::Word && sees("(", 1) && !is_macro(token) && !token.text.starts_with("__") &&
           !detail::is_type_keyword(token.text) &&
           !is_one_of(token, {"decltype", "noexcept", "sizeof", "alignas", "static_assert", "requires", "explicit",
                              "_Pragma"});
  }

  // Device code may use a host's constant only if that is a plain number. A class's constants are `static`.
  bool names_a_constant_object() const {
    if (at_ < 2 || !sees("=", 1) || tokens_[at_ - 2] != "constexpr" || detail::is_type_keyword(tokens_[at_ - 1].text))
      return false;
    return at_ == 2 || !is_one_of(tokens_[at_ - 3], {"static", "inline"});
  }

  void mark() {
    std::size_t first = at_;
    if (first >= 1 && tokens_[first - 1] == "~") --first;
    while (first >= 2 && tokens_[first - 1] == "::" && tokens_[first - 2].kind == TokenKind::Word) first -= 2;
    while (first >= 3 && tokens_[first - 1] == "#" && tokens_[first - 2] == "#") first -= 3;
    names_.push_back(tokens_[first].text.data());
  }

  void skip_brackets() {
    int depth = 0;
    do {
      depth += is_one_of(tokens_[at_], {"(", "[", "{"}) ? 1 : is_one_of(tokens_[at_], {")", "]", "}"}) ? -1 : 0;
      ++at_;
    } while (more() && depth > 0);
  }

  void skip_template_brackets() {
    int depth = 0;
    do {
      if (is_one_of(tokens_[at_], {"(", "[", "{"})) {
        skip_brackets();
      } else {
        depth += sees("<") ? 1 : sees(">") ? -1 : 0;
        ++at_;
      }
    } while (more() && depth > 0 && !sees(";"));
  }

  std::vector<Token> tokens_;
  std::vector<const char*>& names_;
  std::size_t at_ = 0;
};

}  // namespace

std::string standalone_source(const DynamicKernel& kernel, std::string_view architecture, Arguments like) {
  const Code code = kernel.compile(architecture, like);
  // Two roles are one kernel only as PTX.
  const bool is_joined = !code.plan.rings.empty();
  const std::string text = is_joined ? detail::assembly_source(code.ptx) : with_headers(code.source);
  if (code.architecture == "cpu") return text;
  std::vector<const char*> names;
  if (!is_joined) NameFinder(detail::tokenize(text), names).read_declarations();
  std::sort(names.begin(), names.end());

  std::string result = detail::text_of(
      "// nvcc -std=c++20 -gencode arch=compute_{},code={}{} -c FILE.cu\n"
      "// Launch {} with {} threads a block and {} bytes of dynamic shared memory.\n"
      "#pragma nv_diag_suppress 20012  // __device__ on a defaulted function\n"
      "#include <cstdio>\n"
      "#define __CUDACC_RTC__ 1\n",
      code.architecture.substr(code.architecture.find('_') + 1), code.architecture,
      kernel.options().fast_math ? " --use_fast_math" : "", code.entry, code.threads, code.dynamic_shared_bytes);
  const char* done = text.data();
  for (const char* name : names) result.append(std::exchange(done, name), name).append("__device__ ");
  return result.append(done, text.data() + text.size());
}

}  // namespace tegula
