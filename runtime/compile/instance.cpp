#include "compile/instance.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

bool is_name(Tokens tokens) {
  if (!tokens.empty() && tokens[0] == "::") tokens = tokens.subspan(1);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (i % 2 == 0 ? tokens[i].kind != TokenKind::Word : tokens[i] != "::") return false;
  }
  return tokens.size() % 2 == 1;
}

bool is_number(Tokens tokens) {
  if (!tokens.empty() && (tokens[0] == "-" || tokens[0] == "+")) tokens = tokens.subspan(1);
  return tokens.size() == 1 && tokens[0].kind == TokenKind::Number;
}

bool is_builtin_type(Tokens tokens) {
  return !tokens.empty() && std::ranges::all_of(tokens, [](auto& token) { return is_type_keyword(token.text); });
}

// Such as complex<float>.
bool is_instance_of_template(Tokens tokens) {
  const std::size_t count = tokens.size();
  return count >= 4 && tokens[count - 3] == "<" && tokens[count - 1] == ">" && is_name(tokens.first(count - 3)) &&
         is_builtin_type(tokens.subspan(count - 2, 1));
}

bool is_type(Tokens tokens) { return is_name(tokens) || is_builtin_type(tokens) || is_instance_of_template(tokens); }

bool is_standard_integer(std::string_view type) {
  if (type.starts_with("std::")) type.remove_prefix(5);
  if (type.starts_with('u')) type.remove_prefix(1);
  return type == "size_t" || type == "int8_t" || type == "int16_t" || type == "int32_t" || type == "int64_t";
}

// A value becomes part of the source, so it must not be able to say anything else there.
void check_value(const TemplateArgument& argument) {
  const std::vector<Token> tokens = tokenize(argument.value, false);
  const bool character = argument.value.size() == 3 && argument.value[0] == '\'' && argument.value[2] == '\'' &&
                         argument.value[1] != '\\' && argument.value[1] >= ' ';
  const bool whole = spelled(tokens) == trimmed(argument.value) && argument.value.size() <= 1000;
  if (whole && (character || is_number(tokens) || is_type(tokens))) return;
  fail(ErrorKind::InvalidArgument, "{}={} is not one literal, enumerator or type name.", argument.name,
       shortened(argument.value, 200));
}

void check_names(const Declaration& function, const std::vector<TemplateArgument>& given) {
  std::vector<std::string> names;
  for (const TemplateParameter& parameter : function.template_parameters) names.push_back(parameter.name);
  for (const TemplateArgument& argument : given) {
    if (std::ranges::count(names, argument.name) == 0) {
      fail(ErrorKind::InvalidArgument, "{} has no template parameter `{}`. It has {}.", function.name,
           shortened(argument.name, 200), names.empty() ? "none" : joined(names));
    }
    if (std::ranges::count(given, argument.name, &TemplateArgument::name) > 1) {
      fail(ErrorKind::InvalidArgument, "the template parameter `{}` of {} is given twice.", argument.name,
           function.name);
    }
  }
}

// A default may name the parameters before it.
std::string substituted(std::string_view value, const std::vector<TemplateArgument>& earlier,
                        const std::vector<std::string>& spellings) {
  const std::vector<Token> tokens = tokenize(value, false);
  std::string result;
  const char* copied = value.data();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const auto named = std::ranges::find(earlier, tokens[i].text, &TemplateArgument::name);
    if (named == earlier.end() || (i > 0 && tokens[i - 1] == "::")) continue;
    const std::string& spelling = spellings[static_cast<std::size_t>(named - earlier.begin())];
    const std::vector<Token> parts = tokenize(spelling, false);
    const bool bare = tokens.size() == 1 || parts.size() == 1 || is_type(parts);
    result.append(copied, tokens[i].text.data()).append(bare ? spelling : text_of("({})", spelling));
    copied = tokens[i].text.data() + tokens[i].text.size();
  }
  return result.append(copied, value.data() + value.size());
}

std::string spelling_of(const std::string& value, const TemplateParameter& parameter, const Text& text) {
  if (value == "f16" || value == "bf16" || value == "f8e4m3" || value == "f8e5m2" || value.starts_with("complex<"))
    return "tegula::" + value;
  const std::vector<Token> type = tokenize(parameter.type, false);
  const std::vector<Token> tokens = tokenize(value, false);
  if (type.empty() || is_builtin_type(type) || is_standard_integer(parameter.type)) return value;
  if (is_number(tokens) && value.find('.') == std::string::npos)
    return text_of("tegula::detail::EntryConstant{{{}}}", value);
  const bool enumerator = tokens.size() == 1 && tokens[0].kind == TokenKind::Word;
  return enumerator && text.declarations.enums.contains(type.back().text) ? parameter.type + "::" + value : value;
}

char guess_category(const std::string& type) {
  if (type.find("Tiled") != std::string::npos) return 't';
  if (type.find('*') != std::string::npos) return 'p';
  const std::string plain = replaced(type, "const ", "");
  return plain == "float" || plain == "double" || plain == "bool" || plain.find("complex<") != std::string::npos ? '-'
                                                                                                                 : 'i';
}

}  // namespace

Instance::Instance(std::shared_ptr<const Text> whole_text, Declaration function,
                   const std::vector<TemplateArgument>& given, const Options& wanted)
    : text(std::move(whole_text)),
      declaration(std::move(function)),
      given_arguments(given),
      options(checked_options(wanted)) {
  check_names(declaration, given);
  if (declaration.parameter_names.size() > kMaxParameters) {
    fail(ErrorKind::InvalidArgument, "{} has {} parameters; the limit is {}. Group some in a struct.", declaration.name,
         declaration.parameter_names.size(), kMaxParameters);
  }
  std::vector<std::string> shown;
  for (const TemplateParameter& parameter : declaration.template_parameters) {
    const auto found = std::ranges::find(given, parameter.name, &TemplateArgument::name);
    if (found == given.end() && parameter.default_value.empty()) {
      fail(ErrorKind::InvalidArgument, "the template parameter `{}` of {} has no default. Give it a value.",
           parameter.name, declaration.name);
    }
    std::string value = found != given.end() ? std::string(trimmed(found->value))
                                             : substituted(parameter.default_value, arguments, spellings);
    if (parameter.type == "bool" && (value == "0" || value == "1")) value = value == "1" ? "true" : "false";
    const bool names_constant = found == given.end() && !is_number(tokenize(value, false)) && !parameter.type.empty();
    spellings.push_back(names_constant ? value : spelling_of(value, parameter, *text));
    // In a default such as `N >> 1`, a bare '>' would end the list of arguments.
    if (names_constant && value.find('>') != std::string::npos) spellings.back() = text_of("({})", value);
    const std::string brief = replaced(value, "tegula::", "");
    shown.push_back(parameter.type.empty() ? brief : text_of("{}={}", parameter.name, brief));
    arguments.push_back({parameter.name, std::move(value)});
  }
  name = shown.empty() ? declaration.name : text_of("{}<{}>", declaration.name, joined(shown));
  call = text_of("::{}{}", declaration.name, spellings.empty() ? "" : text_of("<{}>", joined(spellings)));
  for (const std::string& type : declaration.parameter_types) categories += guess_category(type);
}

void check_values(const std::vector<TemplateArgument>& arguments) { std::ranges::for_each(arguments, check_value); }

}  // namespace tegula::detail
