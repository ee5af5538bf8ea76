#include "text/conditions.hpp"

#include <algorithm>

#include "text/expression.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kDeepestMacro = 32;
constexpr std::size_t kLongestExpansion = 4096;

Truth negated(Truth truth) { return static_cast<Truth>(2 - static_cast<int>(truth)); }

// Names that a compiler or the language may define. TG_ONCE_ guards stand in for `#pragma once`.
bool is_predefined(std::string_view name) {
  const bool reserved = name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
  return reserved || (name.starts_with("TG_") && !name.starts_with("TG_ONCE_"));
}

}  // namespace

std::vector<std::string_view> Conditions::follow(Tokens directive, int line) {
  const std::string_view verb = directive.empty() ? "" : directive[0].text;
  if (verb == "endif" && !open_.empty()) open_.pop_back();
  if ((verb == "define" || verb == "undef") && directive.size() > 1 && compiled() != Truth::No) {
    const std::string_view name = directive[1].text;
    const bool takes_arguments =
        directive.size() > 2 && directive[2] == "(" && directive[2].text.data() == name.data() + name.size();
    const Truth defined = compiled() == Truth::Maybe || verb == "define" ? compiled() : Truth::No;
    macros_[name].push_back({line, defined, takes_arguments, {directive.begin() + 2, directive.end()}});
  }
  if (verb.starts_with("if")) open_.push_back({compiled(), Truth::No, Truth::No});
  if (open_.empty() || !(verb.starts_with("if") || verb.starts_with("el"))) return {};

  Group& group = open_.back();
  const Truth reached = std::min(group.around, negated(group.taken));
  const Truth condition = verb == "else" ? Truth::Yes : holds(directive, line);
  group.compiled = std::min(reached, condition);
  group.taken = std::max(group.taken, condition);

  std::vector<std::string_view> foreign;
  if (reached == Truth::No || std::ranges::count(directive, "__has_include", &Token::text) != 0) return foreign;
  const std::optional<std::vector<Token>> whole = expanded(directive.subspan(1), line);
  for (const Token& token : whole ? Tokens(*whole) : directive.subspan(1)) {
    const bool is_name = token.kind == TokenKind::Word && token != "defined" && token != "true" && token != "false" &&
                         token != "and" && token != "or" && token != "not";
    if (is_name && !macros_.contains(token.text) && !is_predefined(token.text)) foreign.push_back(token.text);
  }
  return foreign;
}

std::optional<std::vector<Token>> Conditions::expanded(Tokens tokens, int line) const {
  std::vector<std::string_view> open;
  std::vector<Token> result;
  return expand(tokens, line, open, result) ? std::optional(result) : std::nullopt;
}

bool Conditions::changes_after(std::string_view name, int line) const {
  const auto found = macros_.find(name);
  return found != macros_.end() && found->second.back().line > line;
}

const Conditions::Macro* Conditions::macro_at(std::string_view name, int line) const {
  const auto found = macros_.find(name);
  if (found == macros_.end()) return nullptr;
  const auto later = std::ranges::upper_bound(found->second, line, {}, &Macro::line);
  return later == found->second.begin() ? nullptr : &*std::prev(later);
}

Truth Conditions::is_defined(std::string_view name, int line) const {
  if (const Macro* const macro = macro_at(name, line)) return macro->defined;
  return is_predefined(name) ? Truth::Maybe : Truth::No;
}

Truth Conditions::holds(Tokens directive, int line) const {
  if (directive.size() < 2) return Truth::Maybe;
  if (directive[0].text.ends_with("ndef")) return negated(is_defined(directive[1].text, line));
  if (directive[0].text.ends_with("def")) return is_defined(directive[1].text, line);
  const std::optional<std::vector<Token>> whole = expanded(directive.subspan(1), line);
  if (!whole) return Truth::Maybe;
  const std::optional<long long> value = evaluate_condition(*whole, [&](std::string_view name) {
    const Truth defined = is_defined(name, line);
    return defined == Truth::Maybe ? std::nullopt : std::optional(defined == Truth::Yes);
  });
  return !value ? Truth::Maybe : *value != 0 ? Truth::Yes : Truth::No;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by kDeepestMacro
bool Conditions::expand(Tokens tokens, int line, std::vector<std::string_view>& open,
                        std::vector<Token>& result) const {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool asked_about =
        (i >= 1 && tokens[i - 1] == "defined") || (i >= 2 && tokens[i - 2] == "defined" && tokens[i - 1] == "(");
    const Macro* const macro = asked_about ? nullptr : macro_at(tokens[i].text, line);
    if (macro == nullptr || macro->defined == Truth::No || std::ranges::count(open, tokens[i].text) != 0) {
      result.push_back(tokens[i]);
      continue;
    }
    if (macro->defined == Truth::Maybe || macro->takes_arguments || macro->body.empty()) return false;
    if (open.size() == kDeepestMacro || result.size() > kLongestExpansion) return false;
    open.push_back(tokens[i].text);
    if (!expand(macro->body, line, open, result)) return false;
    open.pop_back();
  }
  return true;
}

}  // namespace tegula::detail
