#include "input/npy.hpp"

#include <sstream>

#include "fuzzer.hpp"

using namespace tegula::tools;

void fuzz(std::string_view input) {
  std::istringstream file{std::string(input)};
  const NpyArray array = read_npy(file);
  require(std::ssize(array.bytes) == element_count(array.shape) * array.type.size);
  std::istringstream saved(to_npy(array));
  const NpyArray again = read_npy(saved);
  require(again.type == array.type && again.shape == array.shape && again.bytes == array.bytes);
}
