// What a kernel became on a GPU, by line of its text. None of this needs a GPU.
#pragma once
#include <tegula/dsl/macros/hide.hpp>
// The rest is free of the user's macros.
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/dynamic_kernel.hpp>
#include <vector>

namespace tegula {

/// Something that one line of a kernel does.
struct Finding {
  enum class Kind { Load, Store, Fallback, Conversion, Product, Barrier, Double };

  Kind kind = Kind::Load;
  std::string file = {};  ///< Empty where the compiler lost track of the line.
  int line = 0;
  int count = 1;  ///< How often it occurs in the compiled code.
  bool in_loop = false;
  int bytes = 0;  ///< Of one thread's load or store.
  int element_bytes = 0;
  /// Why an access is not wider ("gather", "extent", "small", "layout", "arguments", "offset", "stride"), when it falls
  /// back to single elements ("alignment", "mask"), a conversion's way ("shuffles", "shared") or a product's
  /// instruction.
  std::string how = {};
  std::string code = {};      ///< The line's text.
  std::string argument = {};  ///< The one that keeps an access narrow, if any.

  /// In plain words.
  [[nodiscard]] std::string text() const;
};

struct Resources {
  int warps = 0;
  int registers = 0;  ///< A thread's, as the next two are.
  std::size_t spill_bytes = 0;
  std::size_t stack_bytes = 0;
  std::size_t shared_bytes = 0;  ///< A program's, static and dynamic.
};

/// What one multiprocessor holds at once.
struct Occupancy {
  int programs = 0;
  int warps = 0;
  int most_warps = 0;
  std::string limit;  ///< "registers", "shared memory", "warps" or "programs".
};

struct Warning {
  std::string message;
  std::string advice;
};

struct Report {
  std::string kernel;
  std::string architecture;
  std::vector<Finding> findings;
  Plan plan;
  Resources resources;
  std::optional<Occupancy> occupancy;  ///< Nothing for a card that Tegula has no figures for.
  std::vector<Warning> warnings;

  /// As `tegula inspect` prints it.
  [[nodiscard]] std::string text() const;
};

/// `architecture` and `like` are as for `DynamicKernel::compile`.
Report inspect(const DynamicKernel& kernel, std::string_view architecture = {}, Arguments like = {});

/// The value that an integer, `bool` or enum constant has in a compile of `kernel`, however it was spelled.
std::optional<long long> constant_value(const DynamicKernel& kernel, const Code& code, std::string_view name);

/// The generated source with all that it includes, as nvcc takes it. Its first line is the command that compiles it.
std::string standalone_source(const DynamicKernel& kernel, std::string_view architecture = {}, Arguments like = {});

/// A CUBIN's SASS, by the toolkit's `nvdisasm`: that of `TEGULA_NVDISASM`, else on the `PATH`, else beside NVRTC.
std::string disassemble(const Code& code);

}  // namespace tegula

#include <tegula/dsl/macros/restore.hpp>
