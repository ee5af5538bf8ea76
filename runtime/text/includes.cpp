#include "text/includes.hpp"

#include <algorithm>
#include <set>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "text/tokens.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kDepthLimit = 64;

std::string without_bom_and_crlf(std::string_view bytes, const std::string& name) {
  if (bytes.find('\0') != std::string_view::npos) {
    fail(ErrorKind::File, "{} holds a zero byte, so it is not text, or is UTF-16. Save it as UTF-8.", name);
  }
  std::string text = replaced(replaced(std::string(without_bom(bytes)), "\r\n", "\n"), "\r", "\n");
  // Two, so that a last line ending in a backslash splices nothing that follows the file.
  return text.append(text.ends_with('\n') && !text.ends_with("\\\n") ? "" : "\n\n");
}

std::string quotable(std::string_view name) {
  std::string safe(name);
  const auto unsafe = [](char c) { return c == '"' || c == '\\' || c == '?' || static_cast<unsigned char>(c) < ' '; };
  std::ranges::replace_if(safe, unsafe, '_');
  return safe;
}

bool is_pragma_once(const Token& token) {
  return token.kind == TokenKind::Directive && spelled(directive_tokens(token)) == "pragma once";
}

// NOLINTBEGIN(misc-no-recursion): bounded by kDepthLimit
class Flattener {
 public:
  explicit Flattener(const std::vector<std::string>& folders) : folders_(folders) {}

  Flattened run(std::string_view bytes, const std::string& name) {
    add_file(bytes, name);
    return std::move(result_);
  }

 private:
  void add_file(std::string_view bytes, const std::string& name) {
    const std::string text = without_bom_and_crlf(bytes, name);
    const std::vector<Token> tokens = tokenize(text);
    const std::string identity = real_path(name);
    const bool once = std::ranges::any_of(tokens, is_pragma_once);
    if (once && conditions_ == 0) certainly_included_.insert(identity);
    // Under a condition, only the compiler knows which of the includes comes first.
    const bool guarded = once && (conditions_ != 0 || maybe_included_.contains(identity));
    if (guarded) {
      maybe_included_.insert(identity);
      result_.text += text_of("#ifndef TG_ONCE_{0}\n#define TG_ONCE_{0}\n", digest_of(text));
    }
    open_.push_back(identity);
    result_.text += line_directive(1, name);
    add_text(text, tokens, name);
    open_.pop_back();
    if (guarded) result_.text += "#endif\n";
    written_ += text.size();
    if (written_ > kTextLimit) {
      fail(ErrorKind::File, "with {}, the text and its includes pass the limit of {}.", name, size_text(kTextLimit));
    }
  }

  void add_text(std::string_view text, Tokens tokens, const std::string& name) {
    const char* copied = text.data();
    bool displaced = false;
    for (const Token& token : tokens) {
      if (token.kind != TokenKind::Directive) continue;
      const std::vector<Token> words = directive_tokens(token);
      const std::string_view verb = words.empty() ? "" : words[0].text;
      const char* const end = token.text.data() + token.text.size();
      const int next_line = token.line + 1 + static_cast<int>(std::ranges::count(token.text, '\n'));
      result_.text.append(copied, token.text.data());
      copied = end;
      if (verb.starts_with("if")) ++conditions_;
      if (verb == "endif") --conditions_;
      bool resume = displaced && (verb == "endif" || verb.starts_with("el"));  // A skipped #line has no effect.
      if (is_pragma_once(token)) {
        result_.text.append(static_cast<std::size_t>(next_line - token.line - 1), '\n');
      } else if (verb == "include" && include(spelled(Tokens(words).subspan(1)), name, token.line)) {
        resume = displaced = true;
      } else {
        result_.text += token.text;
      }
      if (resume) result_.text.append("\n").append(trimmed(line_directive(next_line, name)));
    }
    result_.text.append(copied, text.data() + text.size());
  }

  // False if the directive is left to the compiler.
  bool include(const std::string& operand, const std::string& from, int line) {
    const bool angled = operand.starts_with('<') && operand.ends_with('>');
    const bool quoted = operand.size() >= 2 && operand.starts_with('"') && operand.ends_with('"');
    const std::string name = angled || quoted ? operand.substr(1, operand.size() - 2) : operand;
    if (name == "cstdint" || name == "cstddef" || name == "tegula/dsl.hpp" || name.starts_with("tegula/dsl/")) {
      return false;
    }
    const std::string path = angled || quoted ? find(name, quoted ? &from : nullptr) : "";
    if (path.empty()) {
      const std::string problem =
          quoted || name.ends_with(".tg.hpp")
              ? text_of("cannot find {} beside this file or in an include folder", name)
              : text_of("a kernel cannot include {}: the only standard headers are <cstdint> and <cstddef>", operand);
      result_.text += text_of("#error \"{}\"", quotable(problem));
      if (conditions_ == 0) result_.missing.push_back(text_of("{}:{}: {}", from, line, problem));
      return true;
    }
    const std::string identity = real_path(path);
    if (certainly_included_.contains(identity) || std::ranges::count(open_, identity) != 0) return true;
    if (open_.size() >= kDepthLimit)
      fail(ErrorKind::File, "{}:{}: includes nest over {} deep.", from, line, kDepthLimit);
    if (std::ranges::count(result_.files, path) == 0) result_.files.push_back(path);
    result_.text += '\n';
    add_file(read_file(path, kTextLimit), path);
    return true;
  }

  std::string find(const std::string& name, const std::string* beside) const {
    std::vector<std::string> places;
    if (name.starts_with('/')) places.push_back(name);
    if (beside != nullptr) places.push_back(folder_of(*beside) + name);
    for (const std::string& folder : folders_) places.push_back(text_of("{}/{}", folder, name));
    const auto found = std::ranges::find_if(places, is_file);
    return found == places.end() ? "" : *found;
  }

  const std::vector<std::string>& folders_;
  Flattened result_;
  std::vector<std::string> open_;
  std::set<std::string> certainly_included_, maybe_included_;
  int conditions_ = 0;
  std::size_t written_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Flattened flatten(std::string_view text, const std::string& name, const std::vector<std::string>& include_folders) {
  return Flattener(include_folders).run(text, name);
}

std::string line_directive(int line, std::string_view name) {
  return text_of("#line {} \"{}\"\n", line, quotable(name));
}

}  // namespace tegula::detail
