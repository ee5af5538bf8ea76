// The JSON file of tuned winners. docs/tuning.md gives the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tegula::detail {

/// What a winner holds for.
struct TuningSubject {
  std::string kernel;  // the function, with its types
  std::string text;    // a hash of the kernel's text
  std::string device;
  std::vector<std::int64_t> key;

  bool operator==(const TuningSubject&) const = default;
};

struct TuningEntry {
  TuningSubject subject;
  std::string winner;
  double microseconds = 0;
  std::vector<std::uint64_t> checked = {};  // The `arguments_digest` of each launch on which the winner was checked.
};

/// Throws an `Error` that names `origin` if the text is damaged. A blank text has no entries.
std::vector<TuningEntry> parse_tuning_table(std::string_view text, std::string_view origin);

/// A file that does not exist has no entries.
std::vector<TuningEntry> read_tuning_file(const std::filesystem::path& path);

/// Adds the entry or replaces that of its subject, and keeps all else, whoever is writing at the same time.
void save_tuning_entry(const std::filesystem::path& path, const TuningEntry& entry);

/// Adds to `checked` in the file's entry for this subject and winner, if it has one.
void save_checked(const std::filesystem::path& path, const TuningEntry& entry, std::uint64_t arguments_digest);

}  // namespace tegula::detail
