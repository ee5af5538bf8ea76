// A user's macros, such as N, do not reach our headers.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.hpp"
#include "base/format.hpp"
#include "text/tokens.hpp"

namespace {

// Kernels are left out, since their constants are the user's to name. So is what only a run-time compile reads.
bool is_read_by_the_host(const std::string& path) {
  return path.ends_with(".hpp") && !path.ends_with(".tg.hpp") && !path.ends_with("_gpu.hpp") &&
         path.find("/trace/") == std::string::npos && path.find("/check/") == std::string::npos;
}

bool looks_like_a_macro(std::string_view word) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  return std::ranges::none_of(word, is_lower) && !word.starts_with("TG_") && !word.starts_with("TEGULA_") &&
         !word.starts_with('_');
}

}  // namespace

TEST_CASE("macros: every name in capitals that a header uses is hidden and restored") {
  using namespace tegula::detail;
  const std::string hide = read_file("dsl/tegula/dsl/macros/hide.hpp", 1 << 20);
  const std::string restore = read_file("dsl/tegula/dsl/macros/restore.hpp", 1 << 20);
  std::set<std::string> names;
  for (const char* root : {"dsl", "runtime/include", "kernels/include"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
      if (!is_read_by_the_host(entry.path())) continue;
      const std::string text = read_file(entry.path(), 1 << 20);
      for (const Token& token : tokenize(text)) {
        if (token.kind == TokenKind::Word && looks_like_a_macro(token.text)) names.emplace(token.text);
      }
    }
  }
  CHECK(names.contains("N"));
  for (const std::string& name : names) {
    CHECK_MESSAGE(hide.find(text_of("push_macro(\"{0}\")\n#undef {0}\n", name)) != kAbsent, name);
    CHECK_MESSAGE(restore.find(text_of("pop_macro(\"{}\")", name)) != kAbsent, name);
  }
}
