// Files and the environment.
#pragma once
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tegula::detail {

/// Empty if unset. Tegula's own variables are read through settings.hpp.
std::string environment(const char* name);

/// What `errno` means.
std::string system_message();

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  [[nodiscard]] int get() const { return number_; }
  bool close();
  void release() { number_ = -1; }
  [[nodiscard]] bool write(std::string_view bytes) const;

 private:
  int number_;
};

std::string read_file(const std::string& path, std::size_t limit);
/// The file appears whole or not at all.
void write_file(const std::string& path, std::string_view bytes, int mode = 0666);
/// Writes what `make` gives, if anything, as `write_file` does. No other update runs meanwhile, in any process, so
/// `make` may read the file. A link and the file's mode are kept.
void update_file(const std::string& path, const std::function<std::optional<std::string>()>& make);
/// What the name of a file has in it until `write_file` has finished.
inline constexpr std::string_view kUnfinishedMark = ".unfinished-";

bool is_file(const std::string& path);
/// Empty if there is no such file.
std::string real_path(const std::string& path);
/// Changes when the file is replaced. Empty if there is no such file.
std::string file_identity(const std::string& path);
/// With its last slash; empty for a bare name.
std::string folder_of(const std::string& path);
std::vector<std::string> names_in(const std::string& folder);
/// Makes the folder, for its owner alone, and its parents.
void make_folders(const std::string& path);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Gives the file's path.
  std::string write(std::string_view name, std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::string path_;
};

}  // namespace tegula::detail
