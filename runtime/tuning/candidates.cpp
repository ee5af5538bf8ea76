#include "tuning/candidates.hpp"

#include <algorithm>
#include <tegula/report.hpp>

#include "base/format.hpp"
#include "text/tokens.hpp"

namespace tegula::detail {
namespace {

bool is_type(const DynamicKernel& kernel, std::size_t parameter) {
  return kernel.declaration().template_parameters[parameter].type.empty();
}

bool is_plain(std::string_view value) {
  if (value == "true" || value == "false" || value == "0") return true;
  if (value.starts_with('-')) value.remove_prefix(1);
  return !value.starts_with('0') && value.find_first_not_of("0123456789") == std::string_view::npos;
}

constexpr std::string_view kUnknownValue = "?";

// The constants as a host class has them, which takes the compiler for an enumerator or an expression. Without
// `compiled`, or with a bundle's code, such a value is `kUnknownValue`.
std::vector<TemplateArgument> plain_arguments(const DynamicKernel& candidate, const Code* compiled) {
  std::vector<TemplateArgument> arguments = candidate.template_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::string& value = arguments[i].value;
    if (is_type(candidate, i) || is_plain(value)) continue;
    const auto number = compiled != nullptr ? constant_value(candidate, *compiled, arguments[i].name) : std::nullopt;
    if (!number) {
      value = kUnknownValue;
    } else if (candidate.declaration().template_parameters[i].type == "bool") {
      value = *number == 0 ? "false" : "true";
    } else {
      value = std::to_string(*number);
    }
  }
  return arguments;
}

std::string label_with(const DynamicKernel& candidate, const std::vector<TemplateArgument>& arguments) {
  std::string label;
  const auto add = [&](const std::string& word) { label += (label.empty() ? "" : " ") + word; };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_type(candidate, i)) add(arguments[i].name + "=" + replaced(arguments[i].value, " ", ""));
  }
  const Options& options = candidate.options();
  if (options.warps != 0) add("warps=" + std::to_string(options.warps));
  if (options.vector != 0) add("vector=" + std::to_string(options.vector));
  if (options.stages != 0) add("stages=" + std::to_string(options.stages));
  if (options.cluster != 0) add("cluster=" + std::to_string(options.cluster));
  if (options.programs_per_multiprocessor != 0) {
    add("programs_per_multiprocessor=" + std::to_string(options.programs_per_multiprocessor));
  }
  if (options.avoid_spills) add("avoid_spills");
  if (options.fast_math) add("fast_math");
  if (options.tf32) add("tf32");
  if (options.portable) add("portable");
  return label.empty() ? "defaults" : label;
}

bool may_name(std::string_view label, const DynamicKernel& candidate, const Code* compiled) {
  const std::string pattern = label_with(candidate, plain_arguments(candidate, compiled));
  return std::ranges::equal(split_text(label, ' '), split_text(pattern, ' '), [](auto word, std::string_view wanted) {
    return wanted.ends_with(kUnknownValue) ? word.starts_with(wanted.substr(0, wanted.size() - 1)) : word == wanted;
  });
}

}  // namespace

std::string label_of(const DynamicKernel& candidate) { return label_with(candidate, candidate.template_arguments()); }

std::string stored_label(const DynamicKernel& candidate, Device device, Arguments like) {
  const Code code = candidate.compile(device, like);
  std::vector<TemplateArgument> arguments = plain_arguments(candidate, &code);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].value == kUnknownValue) arguments[i] = candidate.template_arguments()[i];
  }
  return label_with(candidate, arguments);
}

std::optional<std::size_t> named_by(const std::string& label, const std::vector<DynamicKernel>& candidates,
                                    Device device, Arguments like) {
  const auto spelled_so = std::ranges::find(candidates, label, label_of);
  if (spelled_so != candidates.end()) return spelled_so - candidates.begin();
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!may_name(label, candidates[i], nullptr)) continue;
    try {
      const Code code = candidates[i].compile(device, like);
      if (may_name(label, candidates[i], &code)) return i;
    } catch (const Error& error) {
      if (!is_one_candidates_fault(error)) throw;
    }
  }
  return std::nullopt;
}

std::string family_of(const DynamicKernel& candidate) {
  std::string types;
  const std::vector<TemplateArgument>& arguments = candidate.template_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_type(candidate, i)) types += (types.empty() ? "<" : ", ") + one_spelling(arguments[i].value);
  }
  return candidate.declaration().name + types + (types.empty() ? "" : ">");
}

void check_reference(const SweepOptions& options, std::size_t count) {
  if (!options.reference || *options.reference < count) return;
  fail(ErrorKind::InvalidArgument, "the reference is candidate {}, but there are {}, counted from 0.",
       *options.reference, count);
}

bool is_one_candidates_fault(const Error& error) {
  const ErrorKind kind = error.kind();
  return kind == ErrorKind::Compile || kind == ErrorKind::Launch || kind == ErrorKind::Check ||
         kind == ErrorKind::InvalidArgument || kind == ErrorKind::Frozen;
}

}  // namespace tegula::detail
