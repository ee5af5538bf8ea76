#include "cache/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <tegula/cache.hpp>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/settings.hpp"
#include "cache/record.hpp"

namespace tegula {
namespace detail {
namespace {

constexpr std::string_view kFormat = "tegula cache 2";
constexpr std::string_view kExtension = ".tgc";
constexpr std::size_t kEntryLimit = std::size_t{1} << 30;
constexpr std::time_t kAbandonedAfterSeconds = 3600;

std::string configured_folder() {
  if (const std::optional<std::string> named = cache_setting()) return *named;
  if (const std::string base = environment("XDG_CACHE_HOME"); base.starts_with('/')) return base + "/tegula";
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/tegula";
}

std::size_t limit_bytes() { return static_cast<std::size_t>(number_setting("TEGULA_CACHE_MIB").value_or(1024)) << 20; }

// The cache holds native code, so it is used only if nobody else can have written it. One not yet made is fine.
std::string problem_with(const std::string& folder) {
  if (folder.empty()) return cache_setting() ? "TEGULA_CACHE is off" : "HOME is not set";
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) return errno == ENOENT ? "" : system_message();
  if (!S_ISDIR(status.st_mode)) return "it is not a folder";
  if (status.st_uid != ::geteuid() && status.st_uid != 0) return "it belongs to another user";
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "others can write to it (chmod 700 it)" : "";
}

bool is_trusted(const std::string& folder) {
  return ::access(folder.c_str(), X_OK) == 0 && problem_with(folder).empty();
}

std::string entry_path(const std::string& folder, const std::string& key) {
  return text_of("{}/{}{}", folder, key, kExtension);
}

struct Entry {
  std::string path;
  std::size_t bytes;
  std::pair<std::time_t, long> used;
  bool finished;
};

std::vector<Entry> entries_in(const std::string& folder) {
  std::vector<Entry> entries;
  if (folder.empty()) return entries;
  for (const std::string& name : names_in(folder)) {
    if (name.find(kExtension) != kDigestLength) continue;
    const std::string_view suffix = std::string_view(name).substr(kDigestLength + kExtension.size());
    const std::string path = text_of("{}/{}", folder, name);
    struct stat status {};
    if ((!suffix.empty() && !suffix.starts_with(kUnfinishedMark)) || ::lstat(path.c_str(), &status) != 0) continue;
    entries.push_back({path,
                       static_cast<std::size_t>(status.st_size),
                       {status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       suffix.empty()});
  }
  return entries;
}

// Keeps the most recently used. Listing a full cache is slow, so a process does it at its first write and then only
// when it has written as much as a trim leaves free.
void trim(const std::string& folder, std::size_t written) {
  static std::atomic<std::size_t> since_trim = kEntryLimit << 20;
  const std::size_t limit = limit_bytes();
  if ((since_trim += written) < limit / 8) return;
  since_trim = 0;
  std::vector<Entry> entries = entries_in(folder);
  std::ranges::sort(entries, std::greater(), &Entry::used);
  std::size_t kept = 0;
  for (const Entry& entry : entries) {
    if (entry.finished ? (kept += entry.bytes) > limit - limit / 8
                       : std::time(nullptr) - entry.used.first > kAbandonedAfterSeconds) {
      ::unlink(entry.path.c_str());
    }
  }
}

}  // namespace

std::optional<Code> read_cached(const std::string& key) try {
  const std::string folder = configured_folder();
  const std::string path = entry_path(folder, key);
  if (!is_trusted(folder) || !is_file(path)) return {};
  const std::string bytes = read_file(path, kEntryLimit);
  RecordReader reader(bytes);
  if (reader.string() != kFormat || reader.string() != key) return {};
  Code code = reader.code();
  code.plan = reader.plan();
  if (!reader.sound()) return {};
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return code;
} catch (const Error&) {
  return {};
}

void write_cached(const std::string& key, const Code& code) try {
  const std::string folder = configured_folder();
  if (!folder.empty()) make_folders(folder);
  if (!is_trusted(folder)) return;
  RecordWriter writer;
  writer.string(kFormat);
  writer.string(key);
  writer.code(code);
  writer.plan(code.plan);
  const std::string bytes = writer.sealed();
  write_file(entry_path(folder, key), bytes, 0600);
  trim(folder, bytes.size());
} catch (const Error&) {  // A full or read-only disk costs a compile next time, and no more.
}

}  // namespace detail

CacheInfo cache_info() {
  detail::check_settings();
  CacheInfo info;
  info.folder = detail::configured_folder();
  info.problem = detail::problem_with(info.folder);
  info.limit_bytes = detail::limit_bytes();
  for (const detail::Entry& entry : detail::entries_in(info.folder)) {
    info.entries += entry.finished ? 1 : 0;
    info.bytes += entry.bytes;
  }
  return info;
}

std::size_t clear_cache() {
  detail::check_settings();
  std::size_t removed = 0;
  for (const detail::Entry& entry : detail::entries_in(detail::configured_folder())) {
    if (::unlink(entry.path.c_str()) == 0) {
      removed += entry.finished ? 1 : 0;
    } else if (errno != ENOENT) {
      detail::fail(ErrorKind::File, "cannot remove {}: {}.", entry.path, detail::system_message());
    }
  }
  return removed;
}

}  // namespace tegula
