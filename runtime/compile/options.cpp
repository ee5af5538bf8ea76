#include "compile/options.hpp"

#include <bit>

#include "base/format.hpp"
#include "base/settings.hpp"

namespace tegula::detail {
namespace {

void check_power_of_two(std::string_view option, int value, int limit) {
  if (value == 0 || (value > 0 && value <= limit && std::has_single_bit(static_cast<unsigned>(value)))) return;
  fail(ErrorKind::InvalidArgument,
       "the option {} = {} is not a power of two from 1 to {}. Leave it at 0 to have it chosen.", option, value, limit);
}

// The binding stops compiling if `Options` gains a field that is not named here.
template <class MaybeConstOptions, class Visit>
void for_each_option(MaybeConstOptions& options, Visit visit) {
  auto& [warps, fast_math, tf32, check, portable, vector, programs, line_info, debug, check_bounds, early_start, stages,
         cluster, avoid_spills] = options;
  visit("warps", warps);
  visit("fast_math", fast_math);
  visit("tf32", tf32);
  visit("check", check);
  visit("portable", portable);
  visit("vector", vector);
  visit("programs_per_multiprocessor", programs);
  visit("line_info", line_info);
  visit("debug", debug);
  visit("check_bounds", check_bounds);
  visit("early_start", early_start);
  visit("stages", stages);
  visit("cluster", cluster);
  visit("avoid_spills", avoid_spills);
}

}  // namespace

Options checked_options(Options options) {
  check_power_of_two("warps", options.warps, 32);
  check_power_of_two("vector", options.vector, 16);
  check_power_of_two("cluster", options.cluster, 8);
  if (options.programs_per_multiprocessor < 0 || options.programs_per_multiprocessor > 32) {
    fail(ErrorKind::InvalidArgument, "the option programs_per_multiprocessor = {} is not from 1 to 32.",
         options.programs_per_multiprocessor);
  }
  if (options.stages < 0 || options.stages > 16) {
    fail(ErrorKind::InvalidArgument, "the option stages = {} is not from 1 to 16. Leave it at 0 to have it chosen.",
         options.stages);
  }
  check_settings();
  options.check = options.check || check_setting() == Checking::All;
  options.check_bounds = (options.check_bounds || check_setting() == Checking::Bounds) && !options.check;
  options.line_info = options.line_info || options.debug;
  return options;
}

std::string options_text(const Options& options) {
  std::vector<std::string> settings;
  for_each_option(options, [&](std::string_view name, int value) {
    if (value != 0) settings.push_back(text_of("{}={}", name, value));
  });
  return joined(settings, " ");
}

void set_option(Options& options, std::string_view setting) {
  const std::string numeric = replaced(replaced(std::string(setting), "=true", "=1"), "=false", "=0");
  std::vector<std::string> names;
  bool valid = false;
  for_each_option(options, [&]<class T>(std::string_view name, T& field) {
    names.emplace_back(name);
    if (!numeric.starts_with(text_of("{}=", name))) return;
    std::string_view digits = std::string_view(numeric).substr(name.size() + 1);
    const long long value = take_number(digits);
    field = static_cast<T>(value);
    valid = value >= 0 && digits.empty() && static_cast<long long>(field) == value;
  });
  if (valid) return;
  fail(ErrorKind::InvalidArgument, "`{}` does not set an option. The options are {}.", shortened(setting, 200),
       joined(names));
}

}  // namespace tegula::detail
