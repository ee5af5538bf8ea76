// Kernels compiled ahead of time, so that a program needs the driver and nothing else.
#pragma once
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <tegula/dynamic_kernel.hpp>
#include <tegula/rehearsal.hpp>
#include <vector>

namespace tegula {
namespace detail {
struct BundleContents;
struct Facts;
}  // namespace detail

struct BundledVariant {
  std::string kernel;        ///< As `DynamicKernel::name()`.
  std::string architecture;  ///< Such as "sm_90" or "compute_80".
  std::string assumptions;   ///< Such as "x, out aligned; n = 1".
  std::size_t bytes = 0;
};

/// A finished bundle. It is free to copy.
class Bundle {
 public:
  /// A damaged bundle is refused. One that an earlier release made is not.
  static Bundle open(const std::string& path);
  /// `name` is what errors call it.
  static Bundle from_bytes(std::string_view bytes, const std::string& name);

  /// From now on the process takes variants from this bundle before it looks in the cache or compiles.
  void install() const;

  [[nodiscard]] std::vector<BundledVariant> variants() const;
  [[nodiscard]] std::string bytes() const;
  void save(const std::string& path) const;
  /// A C++ file that installs the bundle in any program that it is linked into.
  [[nodiscard]] std::string linkable_source(const std::string& symbol = "tegula_bundle") const;

 private:
  friend class BundleBuilder;
  explicit Bundle(std::shared_ptr<const detail::BundleContents> contents) noexcept : contents_(std::move(contents)) {}

  std::shared_ptr<const detail::BundleContents> contents_;
};

class BundleBuilder {
 public:
  /// Adds variants that cover every launch of the kernel, and the one that is best for arguments `like` these.
  void add(const DynamicKernel& kernel, Arguments like = {});
  /// Adds what the rehearsal launches, library calls included. `build` calls it once for each size of card that the
  /// architectures have.
  void add(Rehearsal rehearsal) { rehearsals_.push_back(std::move(rehearsal)); }
  /// Adds what a list names, or what a run with TEGULA_RECORD=path used. Gives the files that it read.
  std::vector<std::string> add_file(const std::string& path, const std::vector<std::string>& include_folders = {});

  /// Compiles in parallel, for each of "sm_NN" (machine code), "compute_NN" (PTX, for that GPU and all later ones) and
  /// "cpu" (for this model of processor only).
  [[nodiscard]] Bundle build(const std::vector<std::string>& architectures) const;

 private:
  struct Request {
    DynamicKernel kernel;
    std::shared_ptr<const detail::Facts> facts;
    std::vector<int> architectures;  // If any, only their cards launch it.
  };

  std::vector<Request> requests_;
  std::vector<Rehearsal> rehearsals_;
};

}  // namespace tegula
