#include "command/kernel_call.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "input/input_error.hpp"
#include "input/scanner.hpp"
#include "input/values.hpp"

namespace tegula::tools {
namespace {

constexpr std::size_t kMostCandidates = 4096;

struct Choice {
  std::vector<TemplateArgument> arguments;
  Options options;
};

bool is_assignment(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return !name.empty() && name.size() < word.size() && std::all_of(name.begin(), name.end(), is_word_character);
}

bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string listed(const Words& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list;
}

int small_count(std::string_view option, const std::string& word) {
  const std::optional<Argument> number = parse_number(word);
  const std::int64_t count = number ? integer_of(*number).value_or(0) : 0;
  if (count < 1 || count > 1024) throw InputError("{} takes a small power of two, not `{}`.", option, excerpt(word));
  return static_cast<int>(count);
}

// Replaces each choice by one for every value.
template <class Apply>
void branch(std::vector<Choice>& choices, const Words& values, Apply apply) {
  if (choices.size() * values.size() > kMostCandidates) {
    throw InputError("the lists make more than {} candidates, which is the limit. Shorten them.", kMostCandidates);
  }
  std::vector<Choice> branched;
  for (const Choice& choice : choices) {
    for (const std::string& value : values) apply(branched.emplace_back(choice), value);
  }
  choices = std::move(branched);
}

std::vector<Choice> choices_of(const Request& request) {
  std::vector<Choice> choices{{{}, request.options}};
  std::set<std::string> defined;
  for (const std::string& definition : request.definitions) {
    const auto assignment = split_assignment(definition, "-D NAME=VALUE");
    if (!defined.insert(assignment.first).second) throw InputError("-D sets `{}` twice.", assignment.first);
    branch(choices, split_list(assignment.second), [&](Choice& choice, const std::string& value) {
      choice.arguments.push_back({assignment.first, value});
    });
  }
  const auto branch_on = [&](const Word& list, const char* flag, int Options::*option) {
    if (!list) return;
    branch(choices, split_list(*list),
           [&](Choice& choice, const std::string& value) { choice.options.*option = small_count(flag, value); });
  };
  branch_on(request.warps, "--warps", &Options::warps);
  branch_on(request.vector, "--vector", &Options::vector);
  branch_on(request.stages, "--stages", &Options::stages);
  if (request.cluster) {
    for (Choice& choice : choices) choice.options.cluster = small_count("--cluster", *request.cluster);
  }
  return choices;
}

}  // namespace

Words split_list(std::string_view list) {
  Words items(1);
  int depth = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    depth += c == '(' || c == '<' ? 1 : c == ')' || c == '>' ? -1 : 0;
    const bool quoted = i > 0 && list[i - 1] == '\'' && list.substr(i + 1).starts_with('\'');
    if (c == ',' && depth <= 0 && !quoted) {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  return items;
}

std::pair<std::string, std::string> split_assignment(std::string_view word, std::string_view form) {
  const std::size_t equals = word.find('=');
  if (!is_assignment(word) || equals + 1 == word.size())
    throw InputError("`{}` is not of the form {}.", excerpt(word), form);
  return {std::string(word.substr(0, equals)), std::string(word.substr(equals + 1))};
}

KernelCall::KernelCall(const Request& request) : grid_(request.grid) {
  Words names;
  for (const std::string& word : request.words) {
    if (!is_assignment(word) || (names.empty() && word.ends_with(".hpp") && exists(word))) {
      names.push_back(word);
    } else if (const auto assignment = split_assignment(word, "PARAM=VALUE"); !values_.insert(assignment).second) {
      throw InputError("`{}` is given twice.", assignment.first);
    }
  }
  if (names.empty()) throw InputError("give a kernel's FILE and its name. --help shows an example.");
  if (names.size() > 2) throw InputError("`{}` is neither FILE, KERNEL nor PARAM=VALUE.", excerpt(names[2]));
  if (names.size() == 2 && !exists(names[0]) && exists(names[1]) && names[0].find_first_of("./") == std::string::npos) {
    std::swap(names[0], names[1]);
  }
  const Source source = Source::file(names[0], request.include_folders);
  if (names.size() == 1) {
    Words kernels;
    for (const Declaration& kernel : source.kernels()) kernels.push_back(kernel.name);
    throw InputError("give the kernel's name after its file. {} has: {:.1000}.", names[0],
                     kernels.empty() ? "none" : listed(kernels));
  }
  for (const Choice& choice : choices_of(request))
    candidates_.emplace_back(source, names[1], choice.arguments, choice.options);
  for (const auto& value : values_) index_of(value.first);
}

const DynamicKernel& KernelCall::single() const {
  if (candidates_.size() > 1) throw InputError("only `tegula time` and `tegula tune` take a list of values. Give one.");
  return candidates_.front();
}

std::size_t KernelCall::index_of(const std::string& parameter) const {
  const Words& names = declaration().parameter_names;
  const auto found = std::find(names.begin(), names.end(), parameter);
  if (found != names.end()) return found - names.begin();
  for (const TemplateParameter& constant : declaration().template_parameters) {
    if (constant.name == parameter)
      throw InputError("`{0}` is a template parameter: set it with -D {0}=VALUE.", parameter);
  }
  throw InputError("{} has no parameter `{}`. It has: {}.", declaration().name, excerpt(parameter),
                   names.empty() ? "none" : listed(names));
}

void KernelCall::require_complete() const {
  Words missing = declaration().parameter_names;
  std::erase_if(missing, [&](const std::string& name) { return values_.contains(name); });
  if (!missing.empty())
    throw InputError("{} needs a value for: {}. Give each as PARAM=VALUE.", declaration().name, listed(missing));
  if (!grid_) throw InputError("--grid is missing. Give the number of programs, such as --grid 'cdiv(n,BLOCK)'.");
}

std::vector<Argument> KernelCall::stand_ins() const {
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < declaration().parameter_names.size(); ++i) {
    const bool is_pointer = declaration().parameter_types[i].find('*') != std::string::npos;
    const auto value = values_.find(declaration().parameter_names[i]);
    const std::optional<Argument> number = value == values_.end() ? Argument(0) : parse_number(value->second);
    arguments.push_back(number && !is_pointer ? *number : Argument(nullptr));
  }
  return arguments;
}

}  // namespace tegula::tools
