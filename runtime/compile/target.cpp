#include "compile/target.hpp"

#include "base/format.hpp"

namespace tegula::detail {

Target Target::parse(std::string_view name) {
  if (name == "cpu") return {};
  const bool ptx_only = name.starts_with("compute_");
  std::string_view rest = name.substr(ptx_only || name.starts_with("sm_") ? name.find('_') + 1 : name.size());
  const long long number = take_number(rest);
  if (number < 10 || number > 9999 || (!rest.empty() && rest != "a" && rest != "f")) {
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

}  // namespace tegula::detail
