// The source that a compiler is given: settings, the language, the user's text unchanged, and an entry point.
#pragma once
#include <map>
#include <string>
#include <string_view>

#include "compile/instance.hpp"

namespace tegula::detail {

std::map<std::string, int> first_macros(const Instance& instance, Target target, Facts facts);

/// One attempt at a variant.
struct Build {
  const Instance& instance;
  Target target;
  Facts facts;
  int warps = instance.options.warps != 0 ? instance.options.warps : 4;
  int vector = instance.options.vector != 0 ? instance.options.vector : instance.usual_vector;
  bool line_info = instance.options.line_info;
  std::string categories = instance.categories;
  std::map<std::string, int> macros = first_macros(instance, target, facts);  // A compile may ask for others.

  [[nodiscard]] int threads() const { return target.kind == TargetKind::Cpu ? 1 : 32 * warps; }
};

/// In a GPU's source, what comes between the language and the user's text. The first line is a comment.
inline constexpr std::string_view kEndOfHeaders = "#pragma nv_hdrstop\nnamespace tegula {}\n";

std::string entry_name(const Instance& instance);
std::string generate_source(const Build& build);

}  // namespace tegula::detail
