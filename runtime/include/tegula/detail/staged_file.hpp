// A file that is replaced whole or not at all. The command shares it with the runtime.
#pragma once
#include <string>
#include <string_view>

namespace tegula::detail {

class StagedFile {
 public:
  /// Writes the bytes beside `path`, with the mode of the file that is there, or else with `mode`.
  StagedFile(std::string path, std::string_view bytes, int mode = 0666);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  /// Renames them to `path`.
  void commit();

 private:
  [[noreturn]] void abandon();

  std::string path_, unfinished_;
};

}  // namespace tegula::detail
