// The source's folders depend one way.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>

#include "base/files.hpp"
#include "base/format.hpp"

namespace {

namespace fs = std::filesystem;

// For each folder, the others that it includes, each with a file that does so.
using FolderUses = std::map<std::string, std::map<std::string, std::string>>;

// `prefix` is what an include writes before the name of a folder of `root`.
FolderUses folder_uses(const fs::path& root, const std::string& prefix) {
  FolderUses uses;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    const fs::path& file = entry.path();
    const std::string folder = *file.lexically_relative(root).begin();
    if (!fs::is_regular_file(file) || !fs::is_directory(root / folder)) continue;
    const std::string text = tegula::detail::read_file(file, 1 << 20);
    for (const std::string_view line : tegula::detail::split_text(text, '\n')) {
      if (!line.starts_with("#include ")) continue;
      std::string name(line.substr(10));
      if (name.starts_with("../")) name.erase(0, 3);
      if (name.starts_with(prefix)) name.erase(0, prefix.size());
      const std::string used = name.substr(0, name.find('/'));
      if (used != folder && fs::is_directory(root / used)) uses[folder][used] = file;
    }
  }
  return uses;
}

// Strips the folders that use none of those left. What remains is on a cycle, or leads to one.
std::string cyclic_uses(FolderUses uses) {
  const auto is_leaf = [&](const auto& folder) {
    return std::ranges::none_of(folder.second, [&](const auto& use) { return uses.contains(use.first); });
  };
  while (std::erase_if(uses, is_leaf) != 0) {
  }
  std::string text;
  for (const auto& [folder, others] : uses) {
    for (const auto& [other, file] : others) {
      if (uses.contains(other)) text += tegula::detail::text_of("{} includes {}/\n", file, other);
    }
  }
  return text;
}

void check_one_way(const fs::path& root, const std::string& prefix) {
  const FolderUses uses = folder_uses(root, prefix);
  CHECK(!uses.empty());
  CHECK(cyclic_uses(uses) == std::string());
}

}  // namespace

TEST_CASE("folders: none include each other in a cycle") {
  CHECK(cyclic_uses({{"a", {{"b", "a/x"}, {"c", "a/x"}}}, {"b", {{"a", "b/y"}}}}) ==
        "a/x includes b/\nb/y includes a/\n");
  check_one_way("runtime", "");
  check_one_way("dsl/tegula/dsl", "tegula/dsl/");
}
