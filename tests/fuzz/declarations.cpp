#include "fuzzer.hpp"
#include "text/includes.hpp"
#include "text/text.hpp"

using namespace tegula::detail;

void fuzz(std::string_view input) {
  // An input that could name a file is not flattened, so that the fuzzer reads none.
  const bool may_include = input.find("incl") != std::string_view::npos || input.find('\\') != std::string_view::npos;
  const Text text(may_include ? std::string(input) : flatten(input, "kernel.tg.hpp", {}).text);
  for (const tegula::Declaration& function : text.declarations.functions) {
    require(function.parameter_names.size() == function.parameter_types.size());
  }
  require(text.declarations.places.size() == text.declarations.functions.size());
}
