#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/detail/staged_file.hpp>

namespace tegula::tools {

/// A file that is replaced whole or not at all. `-` is standard output.
class OutputFile {
 public:
  /// Refuses a path that cannot be written, so that the user learns of it before the work is done.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Does all that may fail for want of space. Of several files, stage each before committing any.
  void stage(std::string contents);
  void commit();

  void write(std::string contents);
  bool is_standard_output() const { return path_ == "-"; }
  bool is_replaceable() const { return !target_.empty(); }
  bool replaces_the_same_as(const OutputFile& other) const { return is_replaceable() && target_ == other.target_; }

 private:
  [[noreturn]] void fail(std::string_view reason) const;

  std::string path_;
  std::filesystem::path target_;  // Links are followed. Empty for what cannot be replaced, such as a pipe.
  std::optional<detail::StagedFile> staged_;
  std::string held_;
};

}  // namespace tegula::tools
