#include "ptx/ptx.hpp"

#include "compile/interface.hpp"
#include "compile/resources.hpp"
#include "fuzzer.hpp"
#include "report/ptx_findings.hpp"

using namespace tegula::detail;

void fuzz(std::string_view input) {
  find_in_ptx(input);
  tegula::Code code;
  code.log = input;
  read_resources(Ptx(input), code);
  reported_parameters(input, {"x"});
}
