#include "text/declarations.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <utility>

#include "base/format.hpp"
#include "text/conditions.hpp"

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

// Whether the tokens after an `#ifndef NAME` make it an include guard, and not a default for NAME.
bool guards(std::string_view name, Tokens next) {
  const auto words = [&](std::size_t i) {
    return i < next.size() && next[i].kind == TokenKind::Directive ? spelled(directive_tokens(next[i])) : "";
  };
  return words(0) == text_of("define {}", name) || (words(0) == text_of("define {} 1", name) && words(1) != "endif");
}

// A text as the compiler reads it: no directives, and nothing that they certainly leave out.
struct LiveText {
  explicit LiveText(Tokens all) {
    LineMap map;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Token& token = all[i];
      if (token.kind != TokenKind::Directive) {
        if (conditions.compiled() != Truth::No) tokens.push_back(token);
        if (conditions.compiled() == Truth::Maybe) doubtful_lines.insert(token.line);
        continue;
      }
      if (map.follow(token)) maps[token.line] = map;
      for (const std::string_view name : conditions.follow(directive_tokens(token), token.line)) {
        if (!guards(name, all.subspan(i + 1))) foreign_macros.push_back({std::string(name), map.place_of(token.line)});
      }
    }
    tokens = without_attributes(tokens);
  }

  std::vector<Token> tokens;
  std::set<int> doubtful_lines;  // Those that some compilers or targets leave out.
  std::map<int, LineMap> maps = {{0, LineMap()}};
  Conditions conditions;
  std::vector<ForeignMacro> foreign_macros;
};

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
  explicit Reader(Tokens tokens) : text_(tokens), tokens_(text_.tokens) {}

  Declarations run() {
    while (at_ < tokens_.size()) step();
    for (const auto& [function, parameter] : disputed_defaults_) {
      auto& parameters = found_.functions[function].template_parameters;
      if (parameter < parameters.size()) parameters[parameter].default_value.clear();
    }
    found_.foreign_macros = text_.foreign_macros;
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
    return std::prev(text_.maps.upper_bound(tokens_[at_].line))->second.place_of(tokens_[at_].line);
  }

  [[nodiscard]] bool in_doubt() const { return text_.doubtful_lines.contains(tokens_[at_].line); }

  // A default is compiled after the whole text, where a macro in it may have come to mean something else.
  [[nodiscard]] std::string lasting(const std::string& value, int line) const {
    const std::vector<Token> tokens = tokenize(value, false);
    const auto here = text_.conditions.expanded(tokens, line);
    const auto changes = [&](const Token& token) { return text_.conditions.changes_after(token.text, line); };
    if (!here) return std::ranges::any_of(tokens, changes) ? "" : value;
    const auto at_end = text_.conditions.expanded(tokens, INT_MAX);
    return at_end && spelled(*here) == spelled(*at_end) ? value : spelled(*here);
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
    if ((peek() == "TG_KERNEL" || peek() == "TG_TYPE") && peek(1) == "(") return read_macro();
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
      if (peek() == ";" || peek() == "{") template_heads_.clear();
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
    if (!in_doubt()) template_heads_.clear();
    const int line = tokens_[at_].line;
    at_ += 2;
    auto& head = template_heads_.emplace_back();
    for (const Tokens item : take_list(tokens_, at_, ">")) {
      head.push_back(read_parameter(item));
      head.back().default_value = lasting(head.back().default_value, line);
    }
  }

  void read_function() {
    const bool returns_void = peek() == "void";
    const FileLine where = place();
    const bool doubtful = in_doubt();
    auto heads = std::exchange(template_heads_, {});
    if (heads.empty()) heads.emplace_back();
    Declaration function{qualified(peek(1)), heads[0], {}, {}};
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
      found_.functions.push_back(function);
      found_.places.push_back(where);
    }
    for (const auto& head : heads) {
      function.template_parameters = head;
      if (doubtful || heads.size() > 1) compare(known->second, function);
    }
    if (!is_new) redeclare(found_.functions[known->second], function);
  }

  // What two branches of an undecided `#if` say differently is not known.
  void compare(std::size_t index, const Declaration& other) {
    const Declaration& known = found_.functions[index];
    if (known.parameter_names.size() != other.parameter_names.size() ||
        !std::ranges::equal(known.template_parameters, other.template_parameters, {}, &TemplateParameter::name,
                            &TemplateParameter::name)) {
      found_.varying.insert(known.name);
      return;
    }
    for (std::size_t i = 0; i < known.template_parameters.size(); ++i) {
      const std::string& one = known.template_parameters[i].default_value;
      const std::string& another = other.template_parameters[i].default_value;
      if (!one.empty() && !another.empty() && one != another) disputed_defaults_.emplace(index, i);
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
    const bool doubtful = in_doubt(), is_type = peek() == "TG_TYPE";
    at_ += 2;
    const std::vector<Tokens> items = take_list(tokens_, at_, ")");
    if (items.size() < (is_type ? 1U : 2U) || items[0].size() != 1 || items[0][0].kind != TokenKind::Word) return;
    found_.macros.push_back({scope(), spelled(items[0]), where, std::ranges::count(scopes_, "") != 0});
    if (is_type) return;
    const auto known = indices_.find(qualified(spelled(items[1])));
    if (known == indices_.end()) return;
    Declaration function = found_.functions[known->second];
    auto& parameters = function.template_parameters;
    auto next = std::ranges::find_if(parameters, [](auto& parameter) { return !parameter.type.empty(); });
    for (const Tokens item : std::span(items).subspan(2)) {
      if (item.size() < 3) continue;
      const auto named = std::ranges::find(parameters, item[0].text, &TemplateParameter::name);
      if (named != parameters.end()) next = named;
      if (next != parameters.end()) (next++)->default_value = lasting(spelled(item.subspan(2)), item[0].line);
    }
    const auto [first, is_first] = first_macros_.emplace(known->second, items[0][0].text);
    if (is_first) {
      found_.functions[known->second] = std::move(function);
    } else if (doubtful && items[0][0] == first->second) {
      compare(known->second, function);
    }
  }

  const LiveText text_;
  Tokens tokens_;
  std::size_t at_ = 0;
  std::vector<std::string> scopes_;                             // "" is an unnamed namespace, and "-" an extern block.
  std::vector<std::vector<TemplateParameter>> template_heads_;  // Several if an undecided `#if` chooses one.
  std::map<std::string, std::size_t> indices_;
  std::map<std::size_t, std::string_view> first_macros_;             // The name of each function's first TG_KERNEL.
  std::set<std::pair<std::size_t, std::size_t>> disputed_defaults_;  // A function, and its template parameter.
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
