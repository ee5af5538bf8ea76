#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

void write_file(const std::string& path, std::string_view bytes, int mode) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const std::string unfinished = text_of("{}{}{}-{}", path, kUnfinishedMark, ::gettid(), now);
  Descriptor file(::open(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.get() >= 0 && file.write(bytes) && file.close() && std::rename(unfinished.c_str(), path.c_str()) == 0)
    return;
  const std::string reason = system_message();
  ::unlink(unfinished.c_str());
  fail(ErrorKind::File, "cannot write {}: {}.", path, reason);
}

void update_file(const std::string& path, const std::function<std::optional<std::string>()>& make) {
  const std::string resolved = real_path(path);
  const std::string& target = resolved.empty() ? path : resolved;
  // The folder is what is locked, since the file itself is replaced. Where locks do not exist, the write goes ahead.
  const Descriptor folder(::open((folder_of(target) + ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() < 0) fail(ErrorKind::File, "cannot write {}: {}.", path, system_message());
  while (::flock(folder.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  struct stat old {};
  const bool existed = ::stat(target.c_str(), &old) == 0;
  if (existed && !S_ISREG(old.st_mode)) fail(ErrorKind::File, "cannot write {}: it is not a regular file.", path);
  const std::optional<std::string> bytes = make();
  if (!bytes) return;
  write_file(target, *bytes);
  if (existed) ::chmod(target.c_str(), old.st_mode & 0777);
}

bool is_file(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return ::realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

std::string file_identity(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return "";
  return text_of("{} {} {}", real_path(path), status.st_size, status.st_mtim.tv_sec);
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  DIR* listing = ::opendir(folder.c_str());
  if (listing == nullptr) return names;
  while (const dirent* entry = ::readdir(listing)) names.emplace_back(entry->d_name);
  ::closedir(listing);
  return names;
}

void make_folders(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0 || errno != ENOENT) return;
  for (auto at = path.find('/', 1); at != std::string::npos; at = path.find('/', at + 1)) {
    ::mkdir(path.substr(0, at).c_str(), 0700);
  }
  ::mkdir(path.c_str(), 0700);
}

TemporaryFolder::TemporaryFolder() {
  for (const std::string& parent : {environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    path_ = real_path(parent) + "/tegula-XXXXXX";
    if (!real_path(parent).empty() && ::mkdtemp(path_.data()) != nullptr) return;
  }
  fail(ErrorKind::File, "cannot make a temporary folder: {}. Set TMPDIR to a writable one.", system_message());
}

TemporaryFolder::~TemporaryFolder() {
  const auto remove = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
  ::nftw(path_.c_str(), remove, 8, FTW_DEPTH | FTW_PHYS);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  std::string path = text_of("{}/{}", path_, name);
  make_folders(folder_of(path));
  write_file(path, bytes);
  return path;
}

}  // namespace tegula::detail
