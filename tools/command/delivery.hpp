#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "command/bound_call.hpp"
#include "output/console.hpp"

namespace tegula::tools {

/// The arrays that `--save` and `--print` ask for.
class Delivery {
 public:
  /// Refuses a wrong name or path before any work is done.
  Delivery(const Request& request, const KernelCall& call);

  bool empty() const { return saves_.empty() && prints_.empty(); }

  /// Launches once, and then writes every file, or none.
  void launch_and_save(const DynamicKernel& kernel, const BoundCall& bound, const Stream& stream);
  /// Prints the arrays, and gives them as JSON if that is wanted.
  Json print(const Results& results) const;

 private:
  struct Save {
    Save(std::string name, const std::string& path) : parameter(std::move(name)), file(path) {}

    std::string parameter;
    OutputFile file;
  };

  std::deque<Save> saves_;
  Words prints_;
  std::vector<NpyArray> printed_;
};

}  // namespace tegula::tools
