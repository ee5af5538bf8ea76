#include "compile/instance.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "base/settings.hpp"

namespace tegula::detail {
namespace {

void check_power_of_two(std::string_view option, int value, int limit) {
  if (value == 0 || (value > 0 && value <= limit && std::has_single_bit(static_cast<unsigned>(value)))) return;
  fail(ErrorKind::InvalidArgument,
       "the option {} = {} is not a power of two from 1 to {}. Leave it at 0 to have it chosen.", option, value, limit);
}

// The binding stops compiling if `Options` gains a field that is not named here.
template <class MaybeConstOptions, class Visit>
void for_each_option(MaybeConstOptions& options, Visit visit) {
  auto& [warps, fast_math, tf32, check, portable, vector, programs, line_info, debug, check_bounds, early_start] =
      options;
  visit("warps", warps);
  visit("fast_math", fast_math);
  visit("tf32", tf32);
  visit("check", check);
  visit("portable", portable);
  visit("vector", vector);
  visit("programs_per_multiprocessor", programs);
  visit("line_info", line_info);
  visit("debug", debug);
  visit("check_bounds", check_bounds);
  visit("early_start", early_start);
}

Options checked(Options options) {
  check_power_of_two("warps", options.warps, 32);
  check_power_of_two("vector", options.vector, 16);
  if (options.programs_per_multiprocessor < 0 || options.programs_per_multiprocessor > 32) {
    fail(ErrorKind::InvalidArgument, "the option programs_per_multiprocessor = {} is not from 1 to 32.",
         options.programs_per_multiprocessor);
  }
  check_settings();
  options.check = options.check || check_setting() == Checking::All;
  options.check_bounds = (options.check_bounds || check_setting() == Checking::Bounds) && !options.check;
  options.line_info = options.line_info || options.debug;
  return options;
}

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
  if (whole && (character || is_name(tokens) || is_number(tokens) || is_builtin_type(tokens))) return;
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
    const bool bare = tokens.size() == 1 || parts.size() == 1 || is_name(parts) || is_builtin_type(parts);
    result.append(copied, tokens[i].text.data()).append(bare ? spelling : text_of("({})", spelling));
    copied = tokens[i].text.data() + tokens[i].text.size();
  }
  return result.append(copied, value.data() + value.size());
}

std::string spelling_of(const std::string& value, const TemplateParameter& parameter, const Text& text) {
  if (value == "f16" || value == "bf16" || value == "f8e4m3" || value == "f8e5m2") return "tegula::" + value;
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
  return plain == "float" || plain == "double" || plain == "bool" ? '-' : 'i';
}

// A kernel's first array is nearly always its main one. A type behind an alias is missed, which only costs speed.
bool first_array_is_narrow(const Declaration& function, const std::vector<TemplateArgument>& arguments) {
  constexpr std::string_view kNarrow[] = {"f16",     "bf16",    "f8e4m3",   "f8e5m2", "int8_t",
                                          "uint8_t", "int16_t", "uint16_t", "char",   "short"};
  const auto is_narrow = [&](const Token& token) { return std::ranges::count(kNarrow, token.text) != 0; };
  const auto first = std::ranges::find_if(function.parameter_types, [](const std::string& type) {
    return guess_category(type) == 'p' || guess_category(type) == 't';
  });
  if (first == function.parameter_types.end() || guess_category(*first) == 't') return false;
  return std::ranges::any_of(tokenize(*first, false), [&](const Token& token) {
    const auto named = std::ranges::find(arguments, token.text, &TemplateArgument::name);
    return named == arguments.end() ? is_narrow(token) : std::ranges::any_of(tokenize(named->value, false), is_narrow);
  });
}

}  // namespace

Instance::Instance(std::shared_ptr<const Text> whole_text, Declaration function,
                   const std::vector<TemplateArgument>& given, const Options& wanted)
    : text(std::move(whole_text)), declaration(std::move(function)), given_arguments(given), options(checked(wanted)) {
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
  if (first_array_is_narrow(declaration, arguments)) usual_vector = 8;
}

void check_values(const std::vector<TemplateArgument>& arguments) { std::ranges::for_each(arguments, check_value); }

Target Target::parse(std::string_view name) {
  if (name == "cpu") return {};
  const bool ptx_only = name.starts_with("compute_");
  std::string_view rest = name.substr(ptx_only || name.starts_with("sm_") ? name.find('_') + 1 : name.size());
  const long long number = take_number(rest);
  if (number < 10 || number > 9999 || (!rest.empty() && rest != "a")) {
    fail(ErrorKind::InvalidArgument, "`{}` is not an architecture. Give one such as sm_90, or cpu.",
         shortened(name, 200));
  }
  return {TargetKind::Gpu, static_cast<int>(number), ptx_only};
}

std::string Target::name() const {
  if (kind == TargetKind::Cpu) return "cpu";
  return text_of("{}{}_{}", kind == TargetKind::Simulator ? "simulated " : "", ptx_only ? "compute" : "sm",
                 architecture);
}

std::string options_text(const Options& options) {
  std::vector<std::string> settings;
  for_each_option(options, [&](std::string_view name, int value) {
    if (value != 0) settings.push_back(text_of("{}={}", name, value));
  });
  return joined(settings, " ");
}

void set_option(Options& options, std::string_view setting) {
  const std::string numeric = replaced(replaced(std::string(setting), "=true", "=1"), "=false", "=0");
  std::vector<std::string> names;
  bool valid = false;
  for_each_option(options, [&]<class T>(std::string_view name, T& field) {
    names.emplace_back(name);
    if (!numeric.starts_with(text_of("{}=", name))) return;
    std::string_view digits = std::string_view(numeric).substr(name.size() + 1);
    const long long value = take_number(digits);
    field = static_cast<T>(value);
    valid = value >= 0 && digits.empty() && static_cast<long long>(field) == value;
  });
  if (valid) return;
  fail(ErrorKind::InvalidArgument, "`{}` does not set an option. The options are {}.", shortened(setting, 200),
       joined(names));
}

}  // namespace tegula::detail
