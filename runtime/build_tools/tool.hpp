// What the programs behind `tegula_embed` and `tegula_bundle` share. They are apart from the `tegula` command, which
// itself embeds kernels, and which a project that only links Tegula does not build.
#pragma once
#include <cstdio>
#include <string>
#include <tegula/source.hpp>
#include <vector>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tegula::detail {

using WordGroups = std::vector<std::vector<std::string>>;

/// The command line is OUTPUT DEPFILE and then `groups` lists of words, each after a "--".
inline int run_build_tool(int argc, char** argv, std::size_t groups, Embedding (*generate)(const WordGroups&)) try {
  WordGroups words;
  for (int i = 3; i < argc; ++i) {
    if (std::string_view(argv[i]) == "--") {
      words.emplace_back();
    } else if (!words.empty()) {
      words.back().emplace_back(argv[i]);
    }
  }
  if (words.size() != groups) fail(ErrorKind::InvalidArgument, "this program is for Tegula's CMake functions to run.");
  const Embedding result = generate(words);
  write_file(argv[2], result.dependencies(argv[1]));
  write_file(argv[1], result.code);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

}  // namespace tegula::detail
