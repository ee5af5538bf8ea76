#include <tegula/detail/tuning_file.hpp>

#include "fuzzer.hpp"

void fuzz(std::string_view input) { tegula::detail::parse_tuning_table(input, "the input"); }
