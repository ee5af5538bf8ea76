#include "output/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace tegula::tools {
namespace {

bool bar_is_shown = false;

void write_error(std::string text) {
  if (std::exchange(bar_is_shown, false)) text.insert(0, "\r\x1b[K");
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

void tell(std::string_view message) { write_error(std::string(message) + (message.ends_with('\n') ? "" : "\n")); }

void show_progress(std::string_view stage, std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  if (isatty(STDERR_FILENO) == 0) return;
  write_error(done < total ? fmt::format("{:9} [{:{}}] {}/{}", stage, std::string(kWidth * done / total, '#'), kWidth,
                                         done, total)
                           : "");
  bar_is_shown = done < total;
}

Results::Results(const std::optional<std::string>& json_path) {
  if (json_path) json_.emplace(*json_path);
}

void Results::print(std::string text) const {
  if (!json_ || !json_->is_standard_output()) OutputFile("-").write(std::move(text));
}

void Results::save(const Json& json) {
  if (json_) json_->write(json.text());
}

void Results::save_draft(const Json& json) {
  if (json_ && json_->is_replaceable()) save(json);
}

}  // namespace tegula::tools
