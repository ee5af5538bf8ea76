// What a compile produced.
#pragma once
#include <cstddef>
#include <string>
#include <tegula/argument.hpp>
#include <tegula/plan.hpp>
#include <vector>

namespace tegula {

/// One variant of a specialisation, compiled for one architecture.
struct Code {
  std::string architecture;  ///< "sm_90a"; "compute_120" where only PTX could be made; "cpu".
  std::string entry;         ///< The entry point's symbol.
  std::string source;
  std::string ptx;
  std::string binary;  ///< The CUBIN, or the CPU's shared object.
  std::string log;     ///< The compiler's, with ptxas's remarks.
  std::vector<Parameter> parameters;
  Plan plan;
  int threads = 0;  ///< A program's.
  int vector = 0;   ///< Adjacent elements a thread holds.
  int registers = 0;
  std::size_t spill_bytes = 0;
  std::size_t stack_bytes = 0;
  std::size_t static_shared_bytes = 0;
  std::size_t dynamic_shared_bytes = 0;
};

}  // namespace tegula
