#include "compile/diagnostics.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/format.hpp"
#include "compile/tile_names.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kErrorsShown = 4;
constexpr std::size_t kDetailsShown = 3;
constexpr std::size_t kCharacterLimit = 4800;

struct Located {
  FileLine place;
  std::string_view rest;
};

struct Diagnostic {
  std::vector<FileLine> frames;  // Innermost first.
  std::string_view message;
  std::vector<std::string> details;
  std::vector<std::string> shapes = {};  // Of the innermost frame that has any.
};

// "file(9): rest" from NVRTC; "file:9:5: rest" or "file:9: rest" from the host's compiler.
std::optional<Located> locate(std::string_view line, const Text& text) {
  if (line.starts_with(' ')) return {};
  std::size_t name_length = 0;  // A user's file may have any of these marks in its name.
  for (const std::string& name : text.line_names) {
    if (line.starts_with(name)) name_length = std::max(name_length, name.size());
  }
  for (auto at = line.find_first_of("(:", name_length); at != kAbsent; at = line.find_first_of("(:", at + 1)) {
    std::string_view rest = line.substr(at + 1);
    const long long number = rest.starts_with(' ') ? -1 : take_number(rest);
    if (number < 0 || !rest.starts_with(line[at] == '(' ? "): " : ":")) continue;
    rest.remove_prefix(line[at] == '(' ? 2 : 1);
    if (!rest.starts_with(' ') && take_number(rest) >= 0 && rest.starts_with(':')) rest.remove_prefix(1);
    if (rest.starts_with(' '))
      return Located{{std::string(line.substr(0, at)), static_cast<int>(number)}, trimmed(rest)};
  }
  return {};
}

// NVRTC's "instantiation of ... at line 9 of file", which leaves out the file if it is the one named last.
std::optional<FileLine> instantiation_frame(std::string_view line, const std::string& last_file) {
  constexpr std::string_view kAtLine = " at line ";
  const auto at = line.rfind(kAtLine);
  if (at == kAbsent) return {};
  std::string_view rest = line.substr(at + kAtLine.size());
  const auto number = static_cast<int>(take_number(rest));
  return FileLine{rest.starts_with(" of ") ? std::string(trimmed(rest.substr(4))) : last_file, number};
}

std::optional<std::string_view> error_message(std::string_view rest) {
  for (const std::string_view label : {"error", "fatal error", "catastrophic error"}) {
    if (rest.starts_with(label) && rest.find(": ") != kAbsent) return rest.substr(rest.find(": ") + 2);
  }
  return {};
}

class LogReader {
 public:
  explicit LogReader(const Text& text) : text_(text) {}

  std::vector<Diagnostic> run(std::string_view log) {
    for (const std::string_view line : split_text(log, '\n')) {
      if (const auto located = locate(line, text_)) {
        read_located(*located);
      } else if (line.find(": In ") != kAbsent || line.ends_with(": At global scope:")) {
        context_shapes_ = shapes_in(line);
        context_.clear();
        open_ = false;
      } else if (open_) {
        read_continuation(trimmed(line));
      }
    }
    return std::move(errors_);
  }

 private:
  void read_located(const Located& line) {
    if (const auto message = error_message(line.rest)) {
      errors_.push_back({{line.place}, *message, {}, context_shapes_});
      errors_.back().frames.insert(errors_.back().frames.end(), context_.begin(), context_.end());
      open_ = true;
    } else if (line.rest.starts_with("required ") || line.rest.starts_with("in ")) {
      if (context_.size() < 100) context_.push_back(line.place);  // g++ gives the frames before the error.
    } else if (!line.rest.starts_with("note")) {
      open_ = false;
    } else if (open_ && (line.rest.ends_with("requested here") || line.rest.find("expansion of macro") != kAbsent)) {
      errors_.back().frames.push_back(line.place);
    } else if (open_ && text_.line_names.contains(line.place.file)) {
      errors_.back().details.push_back(text_of("{}:{}: {}", line.place.file, line.place.line, line.rest));
    }
  }

  void read_continuation(std::string_view line) {
    Diagnostic& error = errors_.back();
    if (line.starts_with("argument types are") || line.starts_with("operand types are")) {
      error.details.emplace_back(line);
    } else if (line.find("instantiation of") != kAbsent || line.find("processing of") != kAbsent) {
      if (error.shapes.empty()) error.shapes = shapes_in(line);
      if (const auto frame = instantiation_frame(line, error.frames.front().file)) error.frames.push_back(*frame);
    }
  }

  const Text& text_;
  std::vector<Diagnostic> errors_;
  std::vector<FileLine> context_;
  std::vector<std::string> context_shapes_;
  bool open_ = false;
};

std::string tidy(std::string_view message, std::size_t limit) {
  std::string text = replaced(replaced(std::string(message), "tegula::detail::", ""), "tegula::", "");
  // On a GPU the language renames a few functions by macro, out of the way of NVRTC's own.
  for (const char* before : {"\"", " ", "::"}) text = replaced(text, text_of("{}tg_", before), before);
  text = with_plain_tiles(text);
  for (const std::string_view preamble :
       {"static assertion failed: ", "static assertion failed with ", "#error directive: ", "#error "}) {
    if (!text.starts_with(preamble)) continue;
    text.erase(0, preamble.size());
    if (text.size() > 2 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  }
  return shortened(text, limit);
}

// Only a `consteval` constructor can ask whether a number is a constant, and it fails in the compiler's own words.
bool may_narrow_number(const Diagnostic& error, const Text& text) {
  const std::string_view line = text.line_at(error.frames.front());
  const bool needs_constant = error.message.find("constexpr") != kAbsent ||
                              error.message.find("constant expression") != kAbsent ||
                              error.message.find("use_cast_to_assign") != kAbsent;
  return needs_constant && line.find('=') != kAbsent && line.find("constexpr") == kAbsent;
}

// For habits that no overload of ours can catch.
std::optional<std::string> remedy_for(const Diagnostic& error, const Text& text) {
  const auto says = [&](std::string_view part) { return error.message.find(part) != kAbsent; };
  const bool is_unknown =
      says("no member") || says("not a member") || says("not been declared") || says("name followed by");
  if (is_unknown && text.line_at(error.frames.front()).find("std::") != kAbsent)
    return "a kernel has no standard library: write sin(x), complex<double> and the like, without `std::`";
  if (says("has no member") && says("Held<"))
    return "a tile has no members of its elements: write member<&Struct::name>(t) or real(z), or use them inside `map`";
  return {};
}

std::string first_lines(std::string_view log) {
  std::string shown;
  std::size_t count = 0;
  for (const std::string_view line : split_text(log, '\n')) {
    if (trimmed(line).empty() || line.starts_with("ptxas info") || ++count > 20) continue;
    shown += shortened(line, 230) + "\n";
  }
  return shown;
}

}  // namespace

std::string error_at(const FileLine& place, std::string_view message, const Text& text) {
  std::string shown = text_of("{}:{}: error: {}\n", shortened(place.file, 1000), place.line, tidy(message, 500));
  const std::string_view line = trimmed(text.line_at(place));
  if (!line.empty()) shown += text_of("{:5} | {}\n", place.line, shortened(line, 160));
  return shown;
}

std::string fold_log(std::string_view log, const Text& text) {
  std::vector<Diagnostic> errors = LogReader(text).run(log);
  if (errors.empty()) return first_lines(log);
  const auto is_ours = [&](const FileLine& place) { return !text.line_names.contains(place.file); };
  // An error with no line of the user's is nearly always a consequence of one that has.
  const auto placeless = [&](const Diagnostic& error) { return std::ranges::all_of(error.frames, is_ours); };
  if (!std::ranges::all_of(errors, placeless)) std::erase_if(errors, placeless);
  std::string shown;
  std::vector<FileLine> places;
  for (Diagnostic& error : errors) {
    if (!placeless(error)) std::erase_if(error.frames, is_ours);
    const FileLine& place = error.frames.front();
    if (std::ranges::count(places, place) != 0) continue;
    std::string entry =
        error_at(place,
                 may_narrow_number(error, text)
                     ? text_of("{}. If this line assigns a number to a tile, {}", error.message, kNarrowedNumber)
                     : std::string(error.message),
                 text);
    if (error.shapes.size() > 1 && error.message.find("static assertion") != kAbsent) {
      error.details.insert(error.details.begin(), text_of("the shapes are {}", joined(error.shapes, " and ")));
    }
    if (error.frames.size() > 1 && error.frames.back() != place) {
      error.details.insert(error.details.begin(),
                           text_of("reached from {}:{}", error.frames.back().file, error.frames.back().line));
    }
    if (const auto remedy = remedy_for(error, text)) error.details.insert(error.details.begin(), *remedy);
    error.details.resize(std::min(error.details.size(), kDetailsShown));
    for (const std::string& detail : error.details) entry += text_of("        {}\n", tidy(detail, 240));
    if (places.size() == kErrorsShown || shown.size() + entry.size() > kCharacterLimit) {
      return shown + "There are more errors.\n";
    }
    shown += entry;
    places.push_back(place);
  }
  return shown;
}

}  // namespace tegula::detail
