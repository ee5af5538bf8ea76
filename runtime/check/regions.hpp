// The memory that a checked launch may touch, and the records that the kernel keeps of it.
#pragma once
#include <string>
#include <tegula/dsl/check/record.hpp>
#include <vector>

#include "check/launch.hpp"

namespace tegula::detail {

class Regions {
 public:
  explicit Regions(const LaunchToCheck& checked);

  CheckedLaunch launch;
  std::vector<CheckedRegion> table;
  std::vector<std::string> names;  // What a message calls each region.

 private:
  void add_pointer(const Stream& stream, const Parameter& parameter, const Region& memory, bool follows_writes);
  void add_struct(const Backend& backend, const Parameter& parameter, const Region& value);
  void add_histories(const Stream& stream);

  std::vector<Buffer<std::uint64_t>> histories_;
  Buffer<unsigned> releases_;
};

}  // namespace tegula::detail
