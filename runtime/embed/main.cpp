// What the CMake function `tegula_embed` runs. It is apart from the `tegula` command, which itself embeds kernels.
#include <algorithm>
#include <cstdio>
#include <tegula/source.hpp>

#include "base/files.hpp"
#include "base/format.hpp"

namespace {

using namespace tegula::detail;

std::string make_escaped(const std::string& path) {
  return replaced(replaced(replaced(path, " ", "\\ "), "#", "\\#"), "$", "$$");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const auto divider = std::ranges::find(words, "--");
  if (divider == words.end() || divider - words.begin() < 4) {
    fail(tegula::ErrorKind::InvalidArgument, "usage: tegula-embed OUTPUT DEPFILE FILE... -- [INCLUDE_FOLDER]...");
  }
  const auto embedding = tegula::embed({words.begin() + 3, divider}, {divider + 1, words.end()});
  std::string rule = make_escaped(words[1]) + ":";
  for (const std::string& file : embedding.files) rule.append(" ").append(make_escaped(file));
  write_file(words[2], rule + "\n");
  write_file(words[1], embedding.code);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
