// Several generated kernels in one compile, which is what a test's time goes on.
#pragma once
#include <tegula/options.hpp>

#include "script.hpp"

namespace tegula::test {

class Batch {
 public:
  /// The seed picks the warps and the vector width.
  explicit Batch(std::uint64_t seed);

  /// A script with tiles of a size that suits those.
  Script new_script();
  void add(const std::string& label, GeneratedKernel kernel);

  /// Runs the kernels on every device, and fails the test case for each that leaves other memory than it should.
  void verify() const;

 private:
  [[nodiscard]] std::string source() const;

  Random random_;
  Options options_;
  std::vector<std::string> labels_;
  std::vector<GeneratedKernel> kernels_;
};

}  // namespace tegula::test
