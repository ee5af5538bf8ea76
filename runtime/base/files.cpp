#include "base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <tegula/detail/staged_file.hpp>
#include <utility>

#include "base/format.hpp"

namespace tegula::detail {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string system_message() { return std::strerror(errno); }

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

std::string read_file(const std::string& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) fail(ErrorKind::File, "cannot read {}: {}.", path, system_message());
  std::string bytes;
  std::array<char, 16384> block;
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail(ErrorKind::File, "cannot read {}: {}.", path, system_message());
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limit) fail(ErrorKind::File, "{} is larger than the limit of {}.", path, size_text(limit));
  }
  return bytes;
}

StagedFile::StagedFile(std::string path, std::string_view bytes, int mode) : path_(std::move(path)) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  unfinished_ = text_of("{}{}{}-{}", path_, kUnfinishedMark, ::gettid(), now);
  struct stat old {};
  const bool existed = ::stat(path_.c_str(), &old) == 0;
  Descriptor file(::open(unfinished_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (existed) ::fchmod(file.get(), old.st_mode & 0777);
  if (file.get() < 0 || !file.write(bytes) || !file.close()) abandon();
}

StagedFile::~StagedFile() { ::unlink(unfinished_.c_str()); }

void StagedFile::commit() {
  if (std::rename(unfinished_.c_str(), path_.c_str()) != 0) abandon();
}

void StagedFile::abandon() {
  const std::string reason = system_message();
  ::unlink(unfinished_.c_str());
  fail(ErrorKind::File, "cannot write {}: {}.", path_, reason);
}

void write_file(const std::string& path, std::string_view bytes, int mode) { StagedFile(path, bytes, mode).commit(); }

void update_file(const std::string& path, const std::function<std::optional<std::string>()>& make) {
  const std::string resolved = real_path(path);
  const std::string& target = resolved.empty() ? path : resolved;
  // The folder is what is locked, since the file itself is replaced. Where locks do not exist, the write goes ahead.
  const Descriptor folder(::open((folder_of(target) + ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() < 0) fail(ErrorKind::File, "cannot write {}: {}.", path, system_message());
  while (::flock(folder.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  if (!resolved.empty() && !is_file(target)) fail(ErrorKind::File, "cannot write {}: it is not a regular file.", path);
  if (const std::optional<std::string> bytes = make()) write_file(target, *bytes);
}

bool is_file(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

std::string real_path(const std::string& path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent);
}

std::string file_identity(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return "";
  return text_of("{} {} {}", real_path(path), status.st_size, status.st_mtim.tv_sec);
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent))
    names.push_back(entry.path().filename());
  return names;
}

void make_folders(const std::string& path) {
  std::error_code left_to_the_first_write;
  if (std::filesystem::create_directories(path, left_to_the_first_write))
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, left_to_the_first_write);
}

TemporaryFolder::TemporaryFolder() {
  for (const std::string& parent : {environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    path_ = real_path(parent) + "/tegula-XXXXXX";
    if (!real_path(parent).empty() && ::mkdtemp(path_.data()) != nullptr) return;
  }
  fail(ErrorKind::File, "cannot make a temporary folder: {}. Set TMPDIR to a writable one.", system_message());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  std::string path = text_of("{}/{}", path_, name);
  make_folders(folder_of(path));
  write_file(path, bytes);
  return path;
}

}  // namespace tegula::detail
