#include <algorithm>
#include <tegula/source.hpp>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "text/includes.hpp"
#include "text/text.hpp"

namespace tegula {
namespace detail {

Text::Text(std::string flattened, std::vector<std::string> read_from)
    : text(std::move(flattened)), files(std::move(read_from)), exact_digest(digest_of(text)) {
  const std::vector<Token> tokens = tokenize(text);
  declarations = find_declarations(tokens);
  LineMap lines;
  std::string without_paths;
  for (const Token& token : tokens) {
    if (lines.follow(token)) {
      line_names.insert(lines.place_of(0).file);
      continue;
    }
    without_paths.append(token.text).append("\n");
    if (token.kind == TokenKind::Word) words.insert(token.text);
    if (token.kind != TokenKind::Directive) continue;
    for (const Token& part : directive_tokens(token)) words.insert(part.text);
  }
  digest = digest_of(without_paths);
}

const Declaration* Text::find(std::string_view name) const {
  const auto found = std::ranges::find(declarations.functions, name, &Declaration::name);
  return found == declarations.functions.end() ? nullptr : &*found;
}

std::string_view Text::line_at(const FileLine& place) const {
  LineMap lines;
  int number = 0;
  for (const std::string_view line : split_text(text, '\n')) {
    if (lines.follow({TokenKind::Directive, line, ++number})) continue;
    if (!line.empty() && lines.place_of(number) == place) return line;
  }
  return {};
}

}  // namespace detail

using detail::fail;

Source Source::file(const std::string& path, const std::vector<std::string>& include_folders) {
  detail::Flattened flat = detail::flatten(detail::read_file(path, detail::kTextLimit), path, include_folders);
  flat.files.insert(flat.files.begin(), path);
  return Source(std::make_shared<detail::Text>(std::move(flat.text), std::move(flat.files)));
}

Source Source::string(std::string_view text, const std::string& name, const std::vector<std::string>& include_folders) {
  detail::Flattened flat = detail::flatten(text, name, include_folders);
  return Source(std::make_shared<detail::Text>(std::move(flat.text), std::move(flat.files)));
}

const std::string& Source::text() const { return text_->text; }
const std::vector<std::string>& Source::files() const { return text_->files; }
const std::vector<Declaration>& Source::kernels() const { return text_->declarations.functions; }

const Declaration& Source::kernel(std::string_view name) const {
  const std::string suffix = detail::text_of("::{}", name);
  std::vector<std::string> all;
  std::vector<std::string> matches;
  for (const Declaration& function : kernels()) {
    all.push_back(function.name);
    const std::string absolute = "::" + function.name;
    if (absolute == name || absolute.ends_with(suffix)) matches.push_back(function.name);
  }
  if (matches.size() == 1) {
    const Declaration& found = *text_->find(matches[0]);
    if (!text_->declarations.varying.contains(found.name)) return found;
    const detail::FileLine& place = text_->declarations.places[static_cast<std::size_t>(&found - kernels().data())];
    fail(ErrorKind::InvalidArgument,
         "{}:{}: the parameters of {} depend on an #if that only the compiler can decide.\n"
         "Declare it once, and put the #if in its body.",
         place.file, place.line, found.name);
  }
  const std::string where = files().empty() ? "the text" : files()[0];
  const std::string wanted = detail::shortened(name, 200);
  if (!matches.empty()) {
    fail(ErrorKind::InvalidArgument, "`{}` is ambiguous in {}. Name one of: ::{}.", wanted, where,
         detail::shortened(detail::joined(matches, ", ::"), 1000));
  }
  if (all.empty()) {
    fail(ErrorKind::InvalidArgument, "{} has no kernel `{}`, nor any function that returns void.", where, wanted);
  }
  fail(ErrorKind::InvalidArgument, "{} has no kernel `{}`. It has: {}.", where, wanted,
       detail::shortened(detail::joined(all), 1000));
}

}  // namespace tegula
