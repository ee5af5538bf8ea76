// tegula-embed OUTPUT DEPFILE -- FILE... -- INCLUDE_FOLDER... -- SYMBOL
#include "build_tools/tool.hpp"

int main(int argc, char** argv) {
  return tegula::detail::run_build_tool(argc, argv, 3, [](const tegula::detail::WordGroups& words) {
    tegula::Embedding result = tegula::embed(words[0], words[1]);
    // A linker is told to look for it, so that it takes this file from a static library.
    result.code +=
        tegula::detail::text_of("extern \"C\" [[gnu::weak]] const bool {} = true;  // NOLINT\n", words[2].at(0));
    return result;
  });
}
