#include "compile/guess.hpp"

#include <algorithm>

#include "plan/vector.hpp"

namespace tegula::detail {
namespace {

int bytes_spelled(const std::string& type) {
  if (type.find("complex") != std::string::npos) return type.find("double") != std::string::npos ? 16 : 8;
  for (const Token& token : tokenize(type, false)) {
    const auto is_among = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, token.text) != 0;
    };
    if (is_among({"f8e4m3", "f8e5m2", "int8_t", "uint8_t", "char", "bool"})) return 1;
    if (is_among({"f16", "bf16", "int16_t", "uint16_t", "short"})) return 2;
    if (is_among({"double", "int64_t", "uint64_t", "long", "size_t"})) return 8;
  }
  return 4;
}

// A kernel's first array is nearly always its main one.
int guess_vector(const Instance& instance) {
  const auto first = instance.categories.find('p');
  if (first == std::string::npos) return 4;
  std::string type = instance.declaration.parameter_types[first];
  for (const Token& token : tokenize(instance.declaration.parameter_types[first], false)) {
    const auto named = std::ranges::find(instance.arguments, token.text, &TemplateArgument::name);
    if (named != instance.arguments.end()) type += " " + named->value;
  }
  return 16 / bytes_spelled(type);
}

}  // namespace

std::optional<Plan> guess_plan(const Build& build) {
  const Instance& instance = build.instance;
  const bool names_matrices =
      std::ranges::any_of(std::initializer_list<std::string_view>{"column", "expand_dims", "Tiled", "dot", "pipeline"},
                          [&](std::string_view word) { return instance.text->words.contains(word); });
  if (names_matrices || !build.facts.know_all(build.categories)) return {};
  return Plan{.origin = Plan::Origin::Guess,
              .warps = build.plan.warps,
              .vector = instance.options.vector != 0 ? instance.options.vector : guess_vector(instance)};
}

bool bears_out_guess(const Ptx& ptx, const Build& build) {
  std::vector<AccessSize> sizes;
  for (const Statement& marker : ptx.statements()) {
    if (marker.opcode == "tg.needs_trace") return false;
    if (marker.opcode != "tg.load" && marker.opcode != "tg.store") continue;
    sizes.push_back({static_cast<int>(marker.number(2)), static_cast<int>(marker.number(1))});
  }
  return build.instance.options.vector != 0 || vector_for(sizes, 32 * build.plan.warps) == build.plan.vector;
}

}  // namespace tegula::detail
