#include "input/grid_expression.hpp"

#include "fuzzer.hpp"

void fuzz(std::string_view input) {
  tegula::tools::evaluate_grid(input, {{"n", 1000}, {"BLOCK", 128}, {"low", INT64_MIN}, {"high", INT64_MAX}});
}
