// tegula-bundle OUTPUT DEPFILE -- LIST... -- INCLUDE_FOLDER... -- ARCHITECTURE... -- SYMBOL
#include <tegula/bundle.hpp>

#include "build_tools/tool.hpp"

int main(int argc, char** argv) {
  return tegula::detail::run_build_tool(argc, argv, 4, [](const tegula::detail::WordGroups& words) {
    tegula::BundleBuilder builder;
    tegula::Embedding result;
    for (const std::string& list : words[0]) {
      for (const std::string& file : builder.add_file(list, words[1])) result.files.push_back(file);
    }
    result.code = builder.build(words[2]).linkable_source(words[3].at(0));
    return result;
  });
}
