// tegula-embed OUTPUT DEPFILE -- FILE... -- INCLUDE_FOLDER...
#include "build_tools/tool.hpp"

int main(int argc, char** argv) {
  using tegula::detail::WordGroups;
  return tegula::detail::run_build_tool(argc, argv, 2,
                                        [](const WordGroups& words) { return tegula::embed(words[0], words[1]); });
}
