// What the runtime decided about a variant before it compiled it for a GPU.
#pragma once
#include <algorithm>
#include <cstdint>
#include <map>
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
  int width = 1;  ///< The most elements that move at a time.
  int tests = 0;  ///< What could not be proved and is tested at run time, as the bits of `detail::AccessTests`.
  Limit limit = Limit::None;
  std::string argument = {};  ///< The one that the limit is due to, if any.
  std::uint64_t layout = 0;
  int ring = -1;  ///< The one that it runs ahead through, if it does.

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

/// Slots in shared memory, through which tiles that run ahead pass in turn.
struct RingPlan {
  int bytes = 0;  ///< Of a slot.
  int lag = 0;    ///< The most tiles that are in use where they lie. 0 if each is read into registers at once.
  int steps = 0;  ///< The steps whose tiles it holds, or 0 for the plan's stages.
  bool fences_reads = false;  ///< TMA may fill it, and threads may read it.
  bool freed_by_all = false;  ///< Every thread frees a slot, and not one for each warp.
  bool used_once = false;     ///< A tile has one use, a product, which gives its slot back.
  int sharers = 1;            ///< The programs of a cluster that each tile is multicast to.

  /// The arrivals that free a slot.
  [[nodiscard]] int frees(int warps) const { return (freed_by_all ? 32 * warps : warps) * sharers; }
  bool operator==(const RingPlan&) const = default;
};

struct Plan {
  /// Where loads run ahead, four more warps make them, and each kind of warp is compiled from a plan of its own.
  enum class Role { Whole, Consumer, Producer };

  enum class Origin {
    Types,  ///< The language decides from types alone, and tests the rest at run time.
    Guess,  ///< The kernel was taken to be of aligned vectors, and its code bore that out.
    Trace,  ///< The planner followed the kernel's operations.
  };

  Origin origin = Origin::Types;
  int warps = 4;
  int vector = 4;                ///< Adjacent elements a thread holds.
  bool lazy_indices = false;     ///< Vectors of indices are worked out wherever they are used.
  bool products = false;         ///< The kernel uses `dot`.
  bool bulk_loads = false;       ///< TMA can read every tensor.
  bool bulk_stores = false;      ///< It writes the tiles of products, since it can write every tensor.
  bool whole_rounds = false;     ///< No loop over a pipeline starts after one that was left early.
  bool chains_products = false;  ///< One product's result becomes another's left operand, so warps hold whole rows.
  bool trims_padding = false;    ///< Tiles in shared memory take no room for their padding, which no product reads.
  std::vector<AccessPlan> accesses = {};
  std::vector<LayoutPlan> layouts = {};
  std::vector<BufferPlan> buffers = {};
  std::vector<int> fused_products = {};  ///< The sites of the `dot`s that are summed onto what they are added to.
  std::vector<int> fresh_operands = {};  ///< Those of the `dot`s whose left operand no other product has to spare.
  std::vector<int> product_widths = {};  ///< The widths of `wgmma` that it needs, beside powers of two.
  std::map<int, int> followers =
      {};  ///< For a `dot` in flight, by site, the products that start before it is waited for.
  std::vector<std::string> reasons = {};  ///< For what holds for the whole kernel, in plain words.

  Role role = Role::Whole;
  std::vector<RingPlan> rings = {};  ///< Empty unless loads run ahead. The rest counts only if they do.
  int stages = 0;
  int programs = 0;  ///< That are to fit on a multiprocessor.
  int consumer_registers = 0;
  int producer_registers = 0;
  std::vector<int> exceptional_loads = {};  ///< The sites that a producer reads for itself, or that a consumer skips.
  bool producer_moves_lanes = false;        ///< Its addresses need integers that other threads hold.

  [[nodiscard]] bool multicasts() const {
    return std::ranges::any_of(rings, [](const RingPlan& ring) { return ring.sharers > 1; });
  }
  bool operator==(const Plan&) const = default;
};

}  // namespace tegula
