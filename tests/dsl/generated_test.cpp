// Generated kernels against plain arrays. For a longer run:
//   TEGULA_TEST_DRAWS=N           N draws of each operation
//   TEGULA_TEST_KERNELS=N         N chains
//   TEGULA_TEST_SEED=S            other kernels; processes with different seeds share out a long run
#include <doctest/doctest.h>

#include <cstdlib>

#include "generator/batch.hpp"

namespace tegula::test {
namespace {

int setting(const char* name, int otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : otherwise;
}

std::uint64_t seed_for(int part) { return static_cast<std::uint64_t>(setting("TEGULA_TEST_SEED", 0)) << 32 | part; }

void verify_each(const std::vector<Operation>& operations, int family, int draws) {
  constexpr std::size_t kPerBatch = 15;
  const std::size_t count = operations.size() * setting("TEGULA_TEST_DRAWS", draws);
  for (std::size_t first = 0; first < count; first += kPerBatch) {
    Batch batch(seed_for(family << 24 | static_cast<int>(first)));
    for (std::size_t k = first; k < count && k < first + kPerBatch; ++k) {
      const Operation& operation = operations[k % operations.size()];
      Script script = batch.new_script();
      script.add(operation.write);
      batch.add(operation.name, script.finish());
    }
    batch.verify();
  }
}

TEST_CASE("each lane-wise operation agrees with plain arrays") { verify_each(lanewise_operations(), 1, 2); }
TEST_CASE("each shape operation agrees with plain arrays") { verify_each(shape_operations(), 2, 4); }
TEST_CASE("each reduction and scan agrees with plain arrays") { verify_each(fold_operations(), 3, 4); }
TEST_CASE("each access to memory agrees with plain arrays") { verify_each(memory_operations(), 4, 6); }

TEST_CASE("random kernels agree with plain arrays") {
  constexpr int kPerBatch = 5;
  const std::vector<Operation>* const families[] = {&lanewise_operations(), &lanewise_operations(),
                                                    &shape_operations(),    &shape_operations(),
                                                    &fold_operations(),     &memory_operations()};
  const int count = setting("TEGULA_TEST_KERNELS", 30);
  for (int first = 0; first < count; first += kPerBatch) {
    Batch batch(seed_for(first));
    for (int k = first; k < count && k < first + kPerBatch; ++k) {
      Script script = batch.new_script();
      for (int left = script.between(2, 4); left > 0; --left) {
        script.add(script.one_of(*families[script.between(0, std::size(families) - 1)]).write);
      }
      batch.add(text("kernel ", k), script.finish());
    }
    batch.verify();
  }
}

}  // namespace
}  // namespace tegula::test
