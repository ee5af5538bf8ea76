#include "compile/sites.hpp"

#include <algorithm>
#include <set>
#include <tegula/dsl/hints.hpp>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

bool is_among(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, token.text) != 0;
}

// A user may give these names to things of their own, which must be left alone.
class SiteWriter {
 public:
  SiteWriter(const Text& text, Sites& sites)
      : sites_(sites), copied_(text.text.data()), end_(copied_ + text.text.size()) {
    LineMap lines;
    for (const Token& token : tokenize(text.text)) {
      if (token.kind != TokenKind::Directive) {
        add(token, lines.place_of(token.line));
      } else if (const std::vector<Token> words = directive_tokens(token);
                 !lines.follow(token) && !words.empty() && words[0] == "define") {
        for (const Token& word : words) add(word, lines.place_of(token.line));
        add({TokenKind::Symbol, ";", token.line}, {});
      }
    }
  }

  void run() {
    for (at_ = 0; at_ < tokens_.size(); ++at_) {
      if (is_operation() && declares_function()) own_functions_.insert(tokens_[at_].text);
    }
    for (at_ = 0; at_ < tokens_.size(); ++at_) {
      follow_scopes();
      if (!is_operation()) continue;
      if (!sees(1, "(") && !sees(1, "<")) {
        variables_.push_back({tokens_[at_].text, braces_ + static_cast<int>(parentheses_.back() > 0)});
      } else if (is_ours()) {
        number_call();
      }
    }
    sites_.text.append(copied_, end_);
  }

 private:
  struct Variable {
    std::string_view name;
    int braces;  // It lasts until there are fewer.
  };

  void add(const Token& token, FileLine place) {
    tokens_.push_back(token);
    places_.push_back(std::move(place));
  }

  [[nodiscard]] bool sees(std::ptrdiff_t ahead, std::string_view text) const {
    const std::size_t index = at_ + static_cast<std::size_t>(ahead);
    return index < tokens_.size() && tokens_[index] == text;
  }

  [[nodiscard]] bool is_operation() const {
    return is_among(tokens_[at_], {"load", "store", "fetch", "pipeline", "dot", "zeros", "full"}) && !sees(-1, ".") &&
           !sees(-1, "->");
  }

  // The index of the bracket that closes the one at `open`, or the end.
  [[nodiscard]] std::size_t closing(std::size_t open) const {
    const bool angled = tokens_[open] == "<";
    int round = 0;
    int angles = 0;
    for (std::size_t i = open; i < tokens_.size() && (!angled || tokens_[i] != ";"); ++i) {
      round += static_cast<int>(tokens_[i] == "(") - static_cast<int>(tokens_[i] == ")");
      if (angled && round == 0) angles += static_cast<int>(tokens_[i] == "<") - static_cast<int>(tokens_[i] == ">");
      if (round <= 0 && angles == 0) return i;
    }
    return tokens_.size();
  }

  [[nodiscard]] bool declares_function() const {
    if (!sees(1, "(")) return false;
    const bool follows_type = at_ > 0 && tokens_[at_ - 1].kind == TokenKind::Word &&
                              !is_among(tokens_[at_ - 1], {"return", "else", "do", "and", "or", "not"});
    const std::size_t after = closing(at_ + 1) + 1;
    return follows_type || (after < tokens_.size() && is_among(tokens_[after], {"{", "const", "noexcept", "requires"}));
  }

  void follow_scopes() {
    const Token& token = tokens_[at_];
    parentheses_.back() += static_cast<int>(token == "(") - static_cast<int>(token == ")");
    if (token == "{") parentheses_.push_back(0);
    if (token == "}" && parentheses_.size() > 1) parentheses_.pop_back();
    braces_ = static_cast<int>(parentheses_.size());
    const bool ends = token == "}" || (token == ";" && parentheses_.back() == 0);
    if (ends) std::erase_if(variables_, [&](const Variable& variable) { return variable.braces > braces_; });
  }

  [[nodiscard]] bool is_ours() const {
    if (sees(-1, "::")) return sees(-2, "tg") || sees(-2, "tegula");
    const std::string_view name = tokens_[at_].text;
    return !own_functions_.contains(name) && std::ranges::count(variables_, name, &Variable::name) == 0;
  }

  void insert(const char* where, std::string_view text) {
    sites_.text.append(copied_, where).append(text);
    copied_ = where;
  }

  void number_call() {
    const Token& name = tokens_[at_];
    const Token& open = tokens_[at_ + 1];
    const std::size_t close = closing(at_ + 1);
    const bool has_arguments = open == "<";
    const bool makes_tile = name == "zeros" || name == "full";
    if (close == tokens_.size() || name.text.data() < copied_ || (makes_tile && !has_arguments)) return;
    const std::size_t site = sites_.places.size();
    sites_.places.push_back(places_[at_]);
    const std::size_t number = site << kSiteShift;
    if (makes_tile) {
      insert(open.text.data() + 1, text_of("tegula::detail::At<{}>, ", site));
    } else if (!has_arguments) {
      insert(name.text.data() + name.text.size(), text_of("<{}>", number));
    } else if (close == at_ + 2) {
      insert(open.text.data() + 1, text_of("{}", number));
    } else {
      insert(open.text.data() + 1, text_of("{} | (", number));
      insert(tokens_[close].text.data(), ")");
    }
  }

  Sites& sites_;
  const char* copied_;
  const char* end_;
  std::vector<Token> tokens_;  // With those of the macros' bodies.
  std::vector<FileLine> places_;
  std::size_t at_ = 0;
  std::vector<int> parentheses_ = {0};  // That are open, within each open brace.
  int braces_ = 1;
  std::vector<Variable> variables_;
  std::set<std::string_view> own_functions_;
};

}  // namespace

Sites::Sites(const Text& kernel_text) : places(1) { SiteWriter(kernel_text, *this).run(); }

}  // namespace tegula::detail
