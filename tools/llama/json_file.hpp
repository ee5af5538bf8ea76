// A model's JSON files, with errors that name the file and the field.
#pragma once
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>

namespace llama {

using Json = nlohmann::json;

template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> format, Values&&... values) {
  throw std::runtime_error(fmt::format(format, std::forward<Values>(values)...));
}

/// Gives `work()`, and puts the file's name before any error that it throws.
auto about_file(const std::filesystem::path& path, auto work) {
  try {
    return work();
  } catch (const Json::parse_error& error) {
    fail("{}: this is not valid JSON in UTF-8. Mend it, or download it again. {}", path.string(), error.what());
  } catch (const std::exception& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

/// `git clone` without Git LFS leaves a few lines of text in place of each large file.
inline std::ifstream open_model_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!is_regular_file(path) || !file) fail("the file is missing, or cannot be read.");
  std::string start(23, ' ');
  file.read(start.data(), std::ssize(start));
  if (start == "version https://git-lfs") fail("this is a Git LFS pointer, not the file itself. Run `git lfs pull`.");
  file.clear();
  file.seekg(0);
  return file;
}

/// Gives `use(contents)`.
auto read_json(const std::filesystem::path& path, auto use) {
  return about_file(path, [&] { return use(Json::parse(open_model_file(path))); });
}

/// A member of an object, or `otherwise` if it is absent or null.
template <class T>
T field(const Json& object, const std::string& name, std::optional<T> otherwise = {}) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) {
    if (!otherwise) fail("`{}` is missing.", name);
    return *otherwise;
  }
  try {
    T value = found->get<T>();
    if (!std::is_integral_v<T> || Json(value) == *found) return value;
  } catch (const Json::type_error&) {  // Reported below.
  }
  fail("`{}` is {:.60}, which has the wrong type or is out of range.", name, found->dump());
}

}  // namespace llama
