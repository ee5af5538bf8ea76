// Results go to standard output, and messages and progress to standard error.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "output/json.hpp"
#include "output/output_file.hpp"

namespace tegula::tools {

/// A line on standard error.
void tell(std::string_view message);

/// Draws a bar on standard error if that is a terminal, and erases it when `done` reaches `total`.
void show_progress(std::string_view stage, std::size_t done, std::size_t total);

/// A command's results, as text and, with `--json`, as JSON. `--json -` takes the text's place.
class Results {
 public:
  explicit Results(const std::optional<std::string>& json_path);

  void print(std::string text) const;
  bool wants_json() const { return json_.has_value(); }
  void save(const Json& json);
  /// Saves what there is so far, where a later `save` can replace it.
  void save_draft(const Json& json);

 private:
  std::optional<OutputFile> json_;
};

}  // namespace tegula::tools
