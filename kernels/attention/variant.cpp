// The forward kernels, compiled from the text of a variant's file.
#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <tegula/kernels/attend.tg.hpp>

#include "attention/forward.hpp"

namespace tegula::detail::untyped {

Argument ForwardAttention::variant_argument() const {
  static constexpr kernels::PlainAttention kPlain;
  return options.variant ? options.variant.value_ : Argument::bytes_of(kPlain);
}

const DynamicKernel& ForwardAttention::varied(const DynamicKernel& plain) const {
  if (!options.variant) return plain;
  struct Varied {
    std::shared_mutex mutex;
    std::map<std::pair<const void*, const void*>, DynamicKernel> kernels;
  };
  static Varied& known = *new Varied;  // Never destroyed: a static object's destructor may still launch.

  const std::pair<const void*, const void*> key(&plain, options.variant.signature_);
  {
    const std::shared_lock reading(known.mutex);
    if (const auto found = known.kernels.find(key); found != known.kernels.end()) return found->second;
  }
  std::string_view type = options.variant.signature_;
  type.remove_prefix(type.find("T = ") + 4);
  type = type.substr(0, type.find_first_of(";]"));
  const Source source = Source::string(options.variant.text_);
  const std::string& name = plain.declaration().name;
  if (std::ranges::count(source.kernels(), name, &Declaration::name) == 0) {
    call.refuse("the file of " + std::string(type) + " must include <tegula/kernels/attention_variants.tg.hpp>.");
  }
  std::vector<TemplateArgument> arguments = plain.template_arguments();
  std::ranges::find(arguments, "Variant", &TemplateArgument::name)->value = type;
  const DynamicKernel made(source, "::" + name, arguments, plain.options());
  const std::unique_lock writing(known.mutex);
  return known.kernels.try_emplace(key, made).first->second;
}

}  // namespace tegula::detail::untyped
