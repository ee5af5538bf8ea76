#include "text/declarations.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

bool opens(const Token& token) { return token == "(" || token == "[" || token == "{"; }
bool closes(const Token& token) { return token == ")" || token == "]" || token == "}"; }

// The index after the bracket that closes the one at `open`.
std::size_t after_group(Tokens tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    depth += static_cast<int>(opens(tokens[i])) - static_cast<int>(closes(tokens[i]));
    if (depth <= 0) return i + 1;
  }
  return tokens.size();
}

// Splits at commas from `at` up to the token `end`, and leaves `at` after that. '<' after a name is taken as a bracket.
std::vector<Tokens> take_list(Tokens tokens, std::size_t& at, std::string_view end) {
  std::vector<Tokens> items;
  std::size_t start = at;
  int angles = 0;
  while (at < tokens.size() && !closes(tokens[at]) && tokens[at] != ";" && (angles != 0 || tokens[at] != end)) {
    if (tokens[at] == "<" && at > start && tokens[at - 1].kind == TokenKind::Word) ++angles;
    if (tokens[at] == ">" && angles > 0) --angles;
    if (tokens[at] == "," && angles == 0) {
      items.push_back(tokens.subspan(start, at - start));
      start = at + 1;
    }
    at = after_group(tokens, at);
  }
  if (at > start) items.push_back(tokens.subspan(start, at - start));
  at = std::min(tokens.size(), at + 1);
  return items;
}

std::vector<Token> without_attributes(Tokens tokens) {
  std::vector<Token> kept;
  for (std::size_t i = 0; i < tokens.size();) {
    if (tokens[i] == "[" && i + 1 < tokens.size() && tokens[i + 1] == "[") {
      i = after_group(tokens, i);
    } else if (tokens[i] == "__attribute__") {
      i = after_group(tokens, i + 1);
    } else {
      kept.push_back(tokens[i++]);
    }
  }
  return kept;
}

// Without directives, and without what lies between `#if 0` and its `#else` or `#endif`.
std::vector<Token> live_tokens(Tokens tokens, std::map<int, LineMap>& maps) {
  std::vector<Token> live;
  LineMap map;
  int dead = 0;
  for (const Token& token : tokens) {
    if (token.kind != TokenKind::Directive) {
      if (dead == 0) live.push_back(token);
      continue;
    }
    if (map.follow(token)) maps[token.line] = map;
    const std::string words = spelled(directive_tokens(token));
    if (words == "if 0" || (dead > 0 && words.starts_with("if"))) ++dead;
    if ((dead > 0 && words.starts_with("endif")) || (dead == 1 && words.starts_with("el"))) --dead;
  }
  return without_attributes(live);
}

// `type name = default`, where any part may be missing.
TemplateParameter read_parameter(Tokens tokens) {
  std::size_t end = 0;
  while (end < tokens.size() && tokens[end] != "=" && tokens[end] != "[") end = after_group(tokens, end);
  TemplateParameter parameter;
  if (end < tokens.size() && tokens[end] == "=") parameter.default_value = spelled(tokens.subspan(end + 1));
  Tokens type = tokens.first(end);
  const auto is_qualifier = [](const Token& token) {
    return token == "const" || token == "volatile" || token == "struct" || token == "enum" ||
           token.text.starts_with("__restrict");
  };
  if (end >= 2 && type.back().kind == TokenKind::Word && !is_type_keyword(type.back().text) &&
      !is_qualifier(type.back()) && type[end - 2] != "::" && !std::ranges::all_of(type.first(end - 1), is_qualifier)) {
    parameter.name = type.back().text;
    type = type.first(end - 1);
  }
  parameter.type = spelled(type);
  if (parameter.type == "class" || parameter.type == "typename") parameter.type.clear();
  return parameter;
}

class Reader {
 public:
  explicit Reader(Tokens tokens) : tokens_(live_tokens(tokens, maps_)) {}

  Declarations run() {
    while (at_ < tokens_.size()) step();
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const {
    return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead].text : "";
  }
  [[nodiscard]] bool is_word(std::size_t ahead) const {
    return at_ + ahead < tokens_.size() && tokens_[at_ + ahead].kind == TokenKind::Word;
  }
  [[nodiscard]] FileLine place() const {
    return std::prev(maps_.upper_bound(tokens_[at_].line))->second.place_of(tokens_[at_].line);
  }

  [[nodiscard]] std::string scope() const {
    std::vector<std::string> named;
    std::ranges::copy_if(scopes_, std::back_inserter(named), [](auto& name) { return !name.empty() && name != "-"; });
    return joined(named, "::");
  }
  [[nodiscard]] std::string qualified(std::string_view name) const {
    const std::string prefix = replaced(scope(), "inline ", "");
    return text_of("{}{}{}", prefix, prefix.empty() ? "" : "::", name);
  }

  void step() {
    if (peek() == "namespace" && (at_ == 0 || tokens_[at_ - 1] != "using")) return read_namespace();
    if (peek() == "template" && peek(1) == "<") return read_template();
    if (peek() == "TG_KERNEL" && peek(1) == "(") return read_macro();
    if ((peek() == "void" || peek() == "auto") && is_word(1) && peek(2) == "(") return read_function();
    if (peek() == "enum") found_.enums.emplace(peek(peek(1) == "class" || peek(1) == "struct" ? 2 : 1));
    if (peek() == "extern" && peek(2) == "{") {
      scopes_.emplace_back("-");
      at_ += 3;
    } else if (peek() == "TG_INLINE") {
      at_ += 2;
    } else if (peek() == "requires" && (peek(1) == "{" || peek(1) == "(")) {
      at_ = after_group(tokens_, at_ + 1);
      if (peek() == "{") at_ = after_group(tokens_, at_);
    } else {
      if (peek() == "}" && !scopes_.empty()) scopes_.pop_back();
      if (peek() == ";" || peek() == "{") template_parameters_.clear();
      at_ = after_group(tokens_, at_);
    }
  }

  void read_namespace() {
    const bool is_inline = at_ > 0 && tokens_[at_ - 1] == "inline";
    std::string name;
    for (++at_; is_word(0) || peek() == "::"; ++at_) name.append(peek()).append(peek() == "inline" ? " " : "");
    if (peek() != "{") return;
    scopes_.push_back(is_inline && !name.empty() ? "inline " + name : name);
    ++at_;
  }

  void read_template() {
    at_ += 2;
    template_parameters_.clear();
    for (const Tokens item : take_list(tokens_, at_, ">")) template_parameters_.push_back(read_parameter(item));
  }

  void read_function() {
    const bool returns_void = peek() == "void";
    const FileLine where = place();
    Declaration function{qualified(peek(1)), std::exchange(template_parameters_, {}), {}, {}};
    at_ += 3;
    for (const Tokens item : take_list(tokens_, at_, ")")) {
      const TemplateParameter parameter = read_parameter(item);
      if (parameter.type == "void") continue;
      const std::size_t index = function.parameter_names.size();
      function.parameter_names.push_back(parameter.name.empty() ? text_of("arg{}", index) : parameter.name);
      function.parameter_types.push_back(parameter.type);
    }
    if (peek() == "noexcept") ++at_;
    if (!returns_void && (peek() != "->" || peek(1) != "void")) return;
    const auto [known, is_new] = indices_.emplace(function.name, found_.functions.size());
    if (is_new) {
      found_.functions.push_back(std::move(function));
      found_.places.push_back(where);
    } else {
      redeclare(found_.functions[known->second], function);
    }
  }

  // Names come from the later declaration, and defaults from either.
  static void redeclare(Declaration& earlier, Declaration& later) {
    if (earlier.template_parameters.size() != later.template_parameters.size() ||
        earlier.parameter_names.size() != later.parameter_names.size()) {
      return;
    }
    for (std::size_t i = 0; i < later.template_parameters.size(); ++i) {
      std::string& value = later.template_parameters[i].default_value;
      if (value.empty()) value = earlier.template_parameters[i].default_value;
    }
    earlier = std::move(later);
  }

  void read_macro() {
    const FileLine where = place();
    at_ += 2;
    const std::vector<Tokens> items = take_list(tokens_, at_, ")");
    if (items.size() < 2 || items[0].size() != 1 || items[0][0].kind != TokenKind::Word) return;
    found_.macros.push_back({scope(), spelled(items[0]), where, std::ranges::count(scopes_, "") != 0});
    const auto known = indices_.find(qualified(spelled(items[1])));
    if (known == indices_.end() || !with_macro_.insert(known->second).second) return;
    auto& parameters = found_.functions[known->second].template_parameters;
    auto next = std::ranges::find_if(parameters, [](auto& parameter) { return !parameter.type.empty(); });
    for (const Tokens item : std::span(items).subspan(2)) {
      if (item.size() < 3) continue;
      const auto named = std::ranges::find(parameters, item[0].text, &TemplateParameter::name);
      if (named != parameters.end()) next = named;
      if (next != parameters.end()) (next++)->default_value = spelled(item.subspan(2));
    }
  }

  std::map<int, LineMap> maps_ = {{0, LineMap()}};
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::vector<std::string> scopes_;  // "" is an unnamed namespace, and "-" an extern block.
  std::vector<TemplateParameter> template_parameters_;
  std::map<std::string, std::size_t> indices_;
  std::set<std::size_t> with_macro_;
  Declarations found_;
};

}  // namespace

bool LineMap::follow(const Token& token) {
  if (token.kind != TokenKind::Directive || !token.text.starts_with("#line ")) return false;
  std::string_view rest = token.text.substr(6);
  const long long line = take_number(rest);
  if (line < 0 || line > 1'000'000'000) return false;
  offset_ = line - token.line - 1;
  rest = trimmed(rest);
  if (rest.size() >= 2) file_ = rest.substr(1, rest.size() - 2);
  return true;
}

Declarations find_declarations(Tokens tokens) { return Reader(tokens).run(); }

}  // namespace tegula::detail
