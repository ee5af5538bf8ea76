// What a rehearsal would have launched.
#pragma once
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/rehearsal.hpp>
#include <vector>

#include "launch/arguments.hpp"

namespace tegula::detail {

/// All the launches that need one variant.
struct NotedVariant {
  DynamicKernel kernel;
  Facts facts;
  /// Whether these need a variant of their own is known only once this one is compiled.
  std::vector<ArgumentPair> overlaps;
};

class RehearsalNotes {
 public:
  /// Notes what `rehearsal` launches on an idle stream of `backend`. If `shapes` is given, it gains all that is known
  /// of each launch but its addresses.
  void rehearse(Backend& backend, const Rehearsal& rehearsal, std::string* shapes = nullptr);
  void add(const DynamicKernel& kernel, const Facts& facts, Grid grid, Arguments arguments);

  /// In the order of their first launches.
  std::vector<NotedVariant> variants;

 private:
  std::mutex mutex_;
  std::map<const Specialisation*, std::vector<std::size_t>> indices_;
  std::string* shapes_ = nullptr;
};

/// Compiles and loads what the launches would have.
void prepare_noted(Backend& backend, const NotedVariant& variant);

}  // namespace tegula::detail
