// Loads a shared object from memory.
#pragma once
#include <memory>
#include <string>
#include <tegula/code.hpp>

#include "base/files.hpp"

namespace tegula::detail {

/// Runs programs `first` to `end` of `grid`.
using HostEntry = void (*)(void* const* arguments, const unsigned* grid, unsigned first, unsigned end);

/// Destroying it unloads the code.
class HostModule {
 public:
  HostModule(const Code& code, const std::string& name);

  [[nodiscard]] HostEntry entry() const { return entry_; }

 private:
  Descriptor file_;
  std::unique_ptr<void, int (*)(void*)> library_;
  HostEntry entry_ = nullptr;
};

}  // namespace tegula::detail
