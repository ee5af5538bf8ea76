// A kernel whose text, template arguments and argument types are all run-time values.
#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <tegula/argument.hpp>
#include <tegula/code.hpp>
#include <tegula/device.hpp>
#include <tegula/options.hpp>
#include <tegula/source.hpp>
#include <tegula/stream.hpp>
#include <vector>

namespace tegula {
namespace detail {
class Specialisation;
}

struct TemplateArgument {
  std::string name;
  std::string value;  ///< One literal, enumerator or type name.

  friend bool operator==(const TemplateArgument&, const TemplateArgument&) = default;
};

/// One specialisation. Making it compiles nothing. It is free to copy, and may be used from any thread.
/// Once its last copy has gone, its code may be unloaded.
///
/// On a GPU a specialisation has variants, by the alignment of its arguments. Where a function takes `like`, it means
/// the variant that a launch with those arguments would use; with none, the one for aligned arguments.
class DynamicKernel {
 public:
  DynamicKernel(const Source& source, std::string_view name, const std::vector<TemplateArgument>& arguments = {},
                const Options& options = {});
  explicit DynamicKernel(std::shared_ptr<detail::Specialisation> state) noexcept : state_(std::move(state)) {}

  /// The same kernel with some template arguments replaced, and these options.
  [[nodiscard]] DynamicKernel with(const std::vector<TemplateArgument>& changes, const Options& options) const;

  /// Numbers convert to their parameter's type, or throw if they do not fit.
  void launch(const Stream& stream, Grid grid, Arguments arguments) const;

  /// Compiles and loads variants that cover every launch, so that none compiles later.
  void warm(Device device) const;
  /// Compiles and loads one variant.
  void prepare(Device device, Arguments like = {}) const;

  /// As `prepare`. Before the types are known, `like` may hold `nullptr` for each pointer: then the variant that is
  /// compiled to answer is the one that the launch needs.
  [[nodiscard]] const std::vector<Parameter>& parameters(Device device, Arguments like = {}) const&;
  [[nodiscard]] std::vector<Parameter> parameters(Device device, Arguments like = {}) const&& {
    return parameters(device, like);
  }
  /// As `prepare`. How many programs fit on one multiprocessor at once; 1 on the CPU.
  [[nodiscard]] int occupancy(Device device, Arguments like = {}) const;

  /// Needs no GPU. `architecture` is "sm_90" or the like, or "cpu"; if empty, the first GPU's, else "sm_90".
  [[nodiscard]] Code compile(std::string_view architecture = {}, Arguments like = {}) const;
  [[nodiscard]] Code compile(Device device, Arguments like = {}) const;
  /// What a compile would start from. Needs no compiler.
  [[nodiscard]] std::string source(std::string_view architecture = {}) const;

  /// Such as "vector_add<float, BLOCK=1024>".
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const Declaration& declaration() const;
  /// One for each template parameter, with defaults filled in.
  [[nodiscard]] const std::vector<TemplateArgument>& template_arguments() const;
  [[nodiscard]] const Options& options() const;
  /// A digest of the text and all that it includes, whatever their paths.
  [[nodiscard]] const std::string& text_digest() const;

  [[nodiscard]] detail::Specialisation& specialisation() const noexcept { return *state_; }

 private:
  std::shared_ptr<detail::Specialisation> state_;
};

}  // namespace tegula
