#include "output/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "input/input_error.hpp"

namespace tegula::tools {

namespace fs = std::filesystem;

namespace {
std::string last_error() { return std::generic_category().message(errno); }
}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (is_standard_output()) return;
  if (path_.empty()) throw InputError("an output file's name is empty.");
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::is_directory(status) || path_.ends_with('/')) fail("it names a folder");
  if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) fail(last_error());
  if (fs::exists(status) && !fs::is_regular_file(status)) return;
  target_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error) fail(error.message());
  if (!fs::is_directory(target_.parent_path(), error)) fail("its folder does not exist");
  if (access(target_.parent_path().c_str(), W_OK) != 0) fail(last_error());
}

OutputFile::~OutputFile() {
  if (!staged_.empty()) unlink(staged_.c_str());
}

void OutputFile::stage(std::string contents) {
  if (target_.empty()) {
    held_ = std::move(contents);
    return;
  }
  staged_ = target_.parent_path() / fmt::format(".tegula-{}-{:x}", getpid(), std::random_device()());
  write_to(staged_, contents, O_CREAT | O_EXCL);
  std::error_code ignored;
  const fs::file_status old = fs::status(target_, ignored);
  if (fs::exists(old)) fs::permissions(staged_, old.permissions(), ignored);
}

void OutputFile::commit() {
  if (is_standard_output()) {
    const bool wrote = std::fwrite(held_.data(), 1, held_.size(), stdout) == held_.size();
    if (!wrote || std::fflush(stdout) != 0) fail(last_error());
  } else if (target_.empty()) {
    write_to(path_, held_, 0);
  } else {
    if (std::rename(staged_.c_str(), target_.c_str()) != 0) fail(last_error());
    staged_.clear();
  }
}

void OutputFile::write(std::string contents) {
  stage(std::move(contents));
  commit();
}

void OutputFile::write_to(const fs::path& path, std::string_view contents, int flags) const {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (file < 0) fail(last_error());
  while (!contents.empty()) {
    const ssize_t written = ::write(file, contents.data(), contents.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) {
      const std::string reason = last_error();
      close(file);
      fail(reason);
    }
    contents.remove_prefix(written);
  }
  if (close(file) != 0) fail(last_error());
}

void OutputFile::fail(std::string_view reason) const {
  throw InputError("cannot write {}: {}.", is_standard_output() ? "to standard output" : path_, reason);
}

}  // namespace tegula::tools
