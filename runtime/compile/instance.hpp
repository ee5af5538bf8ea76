// A function of a text with its template arguments and options: all that a variant depends on, but for facts and
// target.
#pragma once
#include <memory>
#include <string>
#include <tegula/dynamic_kernel.hpp>
#include <vector>

#include "compile/facts.hpp"
#include "compile/options.hpp"
#include "compile/target.hpp"
#include "text/text.hpp"

namespace tegula::detail {

struct Instance {
  /// Checks the arguments' names and the options, and fills in defaults.
  Instance(std::shared_ptr<const Text> whole_text, Declaration function, const std::vector<TemplateArgument>& given,
           const Options& wanted);

  [[nodiscard]] bool is_checked() const { return options.check || options.check_bounds; }
  [[nodiscard]] bool uses_hopper_on(Target target) const {
    return target.architecture == 90 && !target.ptx_only && !options.portable;
  }
  /// The programs that share a place in the grid.
  [[nodiscard]] int cluster_on(Target target) const {
    return options.cluster > 1 && uses_hopper_on(target) && !is_checked() ? options.cluster : 1;
  }

  std::shared_ptr<const Text> text;
  Declaration declaration;
  std::vector<TemplateArgument> given_arguments;
  std::vector<TemplateArgument> arguments;  // One for each template parameter.
  Options options;
  std::string name;                    // For people: "vector_add<float, BLOCK=128>".
  std::string call;                    // For the compiler: "::vector_add<float, 128>".
  std::vector<std::string> spellings;  // Of the template arguments in `call`.
  std::string categories;              // As `categories_of`, but from the host's types or else a guess.
};

/// Refuses any value that is not one literal, enumerator or type name.
void check_values(const std::vector<TemplateArgument>& arguments);

}  // namespace tegula::detail
