#include "compile/markers.hpp"
#include "fuzzer.hpp"
#include "report/ptx_findings.hpp"

using namespace tegula::detail;

void fuzz(std::string_view input) {
  find_in_ptx(input);
  foreign_store(input);
  tegula::Code code;
  code.ptx = code.log = input;
  read_resources(code);
  reported_parameters(input, {"x"});
}
