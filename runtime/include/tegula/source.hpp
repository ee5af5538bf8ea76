// Kernel text, and what its declarations say.
#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <tegula/detail/alias.hpp>
#include <vector>

namespace tegula {
namespace detail {
struct Text;
}

struct TemplateParameter {
  std::string name;
  std::string type;           ///< A constant's type as written; empty for a type parameter.
  std::string default_value;  ///< From TG_KERNEL, else from the template; empty if there is none.
};

/// A function as written. No compiler has seen it.
struct Declaration {
  std::string name;  ///< With its namespaces.
  std::vector<TemplateParameter> template_parameters;
  std::vector<std::string> parameter_names;  ///< An unnamed parameter is "argN", counting from 0.
  std::vector<std::string> parameter_types;
};

/// Text with all that it includes, read once. Free to copy.
class Source {
 public:
  /// Includes are looked for beside the file that names them, then in `include_folders`.
  static Source file(const std::string& path, const std::vector<std::string>& include_folders = {});
  /// `name` is what errors call the text.
  static Source string(std::string_view text, const std::string& name = "kernel.tg.hpp",
                       const std::vector<std::string>& include_folders = {});
  explicit Source(std::shared_ptr<const detail::Text> text) noexcept : text_(std::move(text)) {}

  /// The whole text, each file under a `#line`.
  [[nodiscard]] const std::string& text() const;
  /// The files that were read.
  [[nodiscard]] const std::vector<std::string>& files() const;
  /// The functions that return `void`.
  [[nodiscard]] const std::vector<Declaration>& kernels() const;
  /// `name` may be qualified, and must be if it is ambiguous.
  [[nodiscard]] const Declaration& kernel(std::string_view name) const;

 private:
  friend class DynamicKernel;
  std::shared_ptr<const detail::Text> text_;
};

struct Embedding {
  std::string code;                ///< A C++ file to compile and link.
  std::vector<std::string> files;  ///< All that it was made from.

  /// A depfile for Make or Ninja, which says that `target` is made from `files`.
  [[nodiscard]] std::string dependencies(const std::string& target) const;
};

/// What the TG_KERNEL classes of these files, and of those that they include, need in order to link.
Embedding embed(const std::vector<std::string>& paths, const std::vector<std::string>& include_folders = {});

/// A generated source with Tegula's own headers written out in it.
std::string with_headers(std::string_view generated_source);

}  // namespace tegula
