#include "base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr long long kLargestSetting = 1'000'000'000;

constexpr const char* kFlagSettings[] = {"TEGULA_LOG", "TEGULA_SYNC"};
constexpr const char* kNumberSettings[] = {"TEGULA_CACHE_MIB", "TEGULA_CXX_TIMEOUT"};
constexpr const char* kPathSettings[] = {"TEGULA_BUNDLE",         "TEGULA_CHECK_SAVE", "TEGULA_CXX",
                                         "TEGULA_LIBRARY_TUNING", "TEGULA_NVDISASM",   "TEGULA_NVRTC",
                                         "TEGULA_RECORD"};
constexpr const char* kOtherSettings[] = {"TEGULA_CACHE", "TEGULA_CHECK", "TEGULA_DEVICE"};

// Not by `tolower`, which follows the locale.
std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return text;
}

std::optional<bool> as_switch(const std::string& value) {
  const std::string word = lower_case(std::string(trimmed(value)));
  if (word == "1" || word == "on" || word == "true" || word == "yes") return true;
  if (word.empty() || word == "0" || word == "off" || word == "false" || word == "no") return false;
  return {};
}

[[noreturn]] void refuse_setting(const char* name, std::string_view wanted) {
  fail(ErrorKind::InvalidArgument, "{}={} is not understood. Give {}.", name, shortened(environment(name), 200),
       wanted);
}

// One letter added, dropped or changed, or two swapped.
bool is_slip_of(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty() && a.front() == b.front()) a.remove_prefix(1), b.remove_prefix(1);
  while (!a.empty() && !b.empty() && a.back() == b.back()) a.remove_suffix(1), b.remove_suffix(1);
  return std::max(a.size(), b.size()) <= 1 || (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

// Names far from any of ours are left alone: a build may well have its own TEGULA_ROOT.
void check_setting_name(std::string_view name) {
  std::vector<std::string> known(std::begin(kOtherSettings), std::end(kOtherSettings));
  known.insert(known.end(), std::begin(kFlagSettings), std::end(kFlagSettings));
  known.insert(known.end(), std::begin(kNumberSettings), std::end(kNumberSettings));
  known.insert(known.end(), std::begin(kPathSettings), std::end(kPathSettings));
  const auto resembles = [&](const std::string& each) { return name.starts_with(each) || is_slip_of(name, each); };
  if (std::ranges::count(known, name) != 0 || std::ranges::none_of(known, resembles)) return;
  std::ranges::sort(known);
  fail(ErrorKind::InvalidArgument, "{} is not one of Tegula's settings. Unset it, or use one of {}.",
       shortened(name, 200), joined(known));
}

}  // namespace

void check_settings() {
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "="));
    if (name.starts_with("TEGULA_")) check_setting_name(name);
  }
  std::ranges::for_each(kFlagSettings, flag_setting);
  std::ranges::for_each(kNumberSettings, number_setting);
  std::ranges::for_each(kPathSettings, path_setting);
  check_setting();
}

bool flag_setting(const char* name) {
  const std::optional<bool> on = as_switch(environment(name));
  if (!on) refuse_setting(name, "1 or 0");
  return *on;
}

std::optional<long long> number_setting(const char* name) {
  const std::string value = environment(name);
  std::string_view rest = trimmed(value);
  if (rest.empty()) return {};
  const long long number = take_number(rest);
  if (number < 1 || number > kLargestSetting || !rest.empty()) {
    refuse_setting(name, text_of("a whole number from 1 to {}, with no unit", kLargestSetting));
  }
  return number;
}

std::string path_setting(const char* name) {
  const std::string value = environment(name);
  const std::optional<bool> on = as_switch(value);
  if (on == true) refuse_setting(name, text_of("a path; for one of that name, write ./{}", value));
  return on ? "" : value;
}

Checking check_setting() {
  const std::string value = environment("TEGULA_CHECK");
  if (lower_case(value) == "bounds") return Checking::Bounds;
  const std::optional<bool> on = as_switch(value);
  if (!on) refuse_setting("TEGULA_CHECK", "1, 0 or bounds");
  return *on ? Checking::All : Checking::Off;
}

std::optional<std::string> cache_setting() {
  const std::string value = environment("TEGULA_CACHE");
  const std::optional<bool> on = as_switch(value);
  if (value.empty() || on == true) return {};
  return on ? "" : value;
}

}  // namespace tegula::detail
