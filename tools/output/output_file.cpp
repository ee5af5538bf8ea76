#include "output/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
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

void OutputFile::stage(std::string contents) {
  if (is_replaceable()) {
    staged_.emplace(target_, contents);
  } else {
    held_ = std::move(contents);
  }
}

void OutputFile::commit() {
  if (staged_) return staged_->commit();
  std::FILE* const file = is_standard_output() ? stdout : std::fopen(path_.c_str(), "we");
  if (file == nullptr) fail(last_error());
  const bool wrote = std::fwrite(held_.data(), 1, held_.size(), file) == held_.size();
  if ((file == stdout ? std::fflush(file) : std::fclose(file)) != 0 || !wrote) fail(last_error());
}

void OutputFile::write(std::string contents) {
  stage(std::move(contents));
  commit();
}

void OutputFile::fail(std::string_view reason) const {
  throw InputError("cannot write {}: {}.", is_standard_output() ? "to standard output" : path_, reason);
}

}  // namespace tegula::tools
