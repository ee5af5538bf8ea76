#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tegula::bench {

/// A fork of this process whose standard output comes back as lines. It ends with this object, or with this process.
class ChildProcess {
 public:
  explicit ChildProcess(const std::function<void()>& body);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// In the child: sends one line, whose fields may hold any text.
  static void send(const std::vector<std::string>& fields);

  /// The fields of the next line. Throws if the child ends first, or takes longer than `seconds`.
  std::vector<std::string> receive(double seconds);

 private:
  std::string how_it_ended();

  pid_t id_ = -1;
  int pipe_ = -1;
  std::string received_;
};

/// A folder for a disk cache that begins empty.
class EmptyCache {
 public:
  EmptyCache();
  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;
  ~EmptyCache();

  /// In a child that has not used Tegula yet: makes this the cache of Tegula and of the driver.
  void use() const;
  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace tegula::bench
