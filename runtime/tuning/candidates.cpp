#include "tuning/candidates.hpp"

namespace tegula::detail {
namespace {

bool is_type(const DynamicKernel& kernel, std::size_t parameter) {
  return kernel.declaration().template_parameters[parameter].type.empty();
}

// A host class knows the type `int32_t` as `int`, so the command line's spelling must come to the same.
std::string one_spelling(std::string_view type) {
  constexpr std::pair<std::string_view, std::string_view> kAliases[] = {{"signed char", "int8_t"},
                                                                        {"unsigned char", "uint8_t"},
                                                                        {"short", "int16_t"},
                                                                        {"short int", "int16_t"},
                                                                        {"unsigned short", "uint16_t"},
                                                                        {"short unsigned int", "uint16_t"},
                                                                        {"int", "int32_t"},
                                                                        {"unsigned", "uint32_t"},
                                                                        {"unsigned int", "uint32_t"},
                                                                        {"long", "int64_t"},
                                                                        {"long int", "int64_t"},
                                                                        {"unsigned long", "uint64_t"},
                                                                        {"long unsigned int", "uint64_t"}};
  for (const std::string_view prefix : {"::", "tegula::", "tg::", "std::"}) {
    if (type.starts_with(prefix)) type.remove_prefix(prefix.size());
  }
  for (const auto& [alias, name] : kAliases) {
    if (type == alias) return std::string(name);
  }
  return std::string(type);
}

}  // namespace

std::string label_of(const DynamicKernel& candidate) {
  std::string label;
  const auto add = [&](const std::string& word) { label += (label.empty() ? "" : " ") + word; };
  const std::vector<TemplateArgument>& arguments = candidate.template_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_type(candidate, i)) add(arguments[i].name + "=" + arguments[i].value);
  }
  const Options& options = candidate.options();
  if (options.warps != 0) add("warps=" + std::to_string(options.warps));
  if (options.vector != 0) add("vector=" + std::to_string(options.vector));
  if (options.programs_per_multiprocessor != 0) {
    add("programs_per_multiprocessor=" + std::to_string(options.programs_per_multiprocessor));
  }
  if (options.fast_math) add("fast_math");
  if (options.tf32) add("tf32");
  if (options.portable) add("portable");
  return label.empty() ? "defaults" : label;
}

std::string family_of(const DynamicKernel& candidate) {
  std::string types;
  const std::vector<TemplateArgument>& arguments = candidate.template_arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_type(candidate, i)) types += (types.empty() ? "<" : ", ") + one_spelling(arguments[i].value);
  }
  return candidate.declaration().name + types + (types.empty() ? "" : ">");
}

bool is_one_candidates_fault(const Error& error) {
  const ErrorKind kind = error.kind();
  return kind == ErrorKind::Compile || kind == ErrorKind::Launch || kind == ErrorKind::Check ||
         kind == ErrorKind::InvalidArgument || kind == ErrorKind::Frozen;
}

}  // namespace tegula::detail
