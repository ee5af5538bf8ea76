// What the runtime decided about a variant before it compiled it for a GPU.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace tegula {

/// One `load`, `store` or `fetch` of the kernel's text, for one shape and element size.
struct AccessPlan {
  /// What keeps it from being wider.
  enum class Limit {
    None,
    Gather,    ///< No axis has adjacent addresses.
    Stride,    ///< The addresses advance by a stride that is not 1.
    Argument,  ///< An argument is no multiple of 16.
    Offset,    ///< The kernel's own arithmetic leaves the addresses unaligned.
  };

  int site = 0;
  std::string file = {};
  int line = 0;
  std::vector<int> shape = {};
  int element_bytes = 0;
  int axis = 0;   ///< Along which addresses are adjacent, counting from the last.
  int width = 1;  ///< The most lanes that move at a time.
  int tests = 0;  ///< What could not be proved and is tested at run time, as the bits of `detail::AccessTests`.
  Limit limit = Limit::None;
  std::string argument = {};  ///< The one that the limit is due to, if any.
  std::uint64_t layout = 0;

  bool operator==(const AccessPlan&) const = default;
};

/// The layout of the `zeros` or `full` at a site or, for site 0, of any tile of this shape that nothing else lays out.
struct LayoutPlan {
  int site = 0;
  std::vector<int> shape = {};
  std::uint64_t layout = 0;

  bool operator==(const LayoutPlan&) const = default;
};

/// Shared memory that several pipelines use one after another.
struct BufferPlan {
  std::vector<int> sites = {};
  int kibibytes = 0;

  bool operator==(const BufferPlan&) const = default;
};

struct Plan {
  enum class Origin {
    Types,  ///< The language decides from types alone, and tests the rest at run time.
    Guess,  ///< The kernel was taken to be of aligned vectors, and its code bore that out.
    Trace,  ///< The planner followed the kernel's operations.
  };

  Origin origin = Origin::Types;
  int warps = 4;
  int vector = 4;             ///< Adjacent lanes a thread holds.
  bool lazy_indices = false;  ///< Vectors of indices are worked out wherever they are used.
  bool products = false;      ///< The kernel uses `dot`.
  bool bulk_loads = false;    ///< The copy engine can read every tensor.
  bool bulk_stores = false;   ///< It can write every tensor.
  bool whole_rounds = false;  ///< No loop over a pipeline starts after one that was left early.
  std::vector<AccessPlan> accesses = {};
  std::vector<LayoutPlan> layouts = {};
  std::vector<BufferPlan> buffers = {};
  std::vector<int> fused_products = {};   ///< The sites of the `dot`s that are summed onto what they are added to.
  std::vector<std::string> reasons = {};  ///< For what holds for the whole kernel, in plain words.

  bool operator==(const Plan&) const = default;
};

}  // namespace tegula
