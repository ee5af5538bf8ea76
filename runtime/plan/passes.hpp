// The passes that fill a plan, and what they hand one another. planner.cpp runs them in this order.
#pragma once
#include <optional>
#include <tegula/dsl/layouts.hpp>
#include <vector>

#include "plan/planner.hpp"
#include "plan/runs.hpp"

namespace tegula::detail {

/// One access in the compiled code. A site has several if it is in a function that is called from several places.
struct AccessNode {
  int node = kNoNode;
  bool is_adjacent = false;  // along `plan.axis`
  bool feeds_product = false;
  bool is_doubtful = false;  // Its alignment is tested, and depends on an argument that is no multiple of 16.
  AccessPlan plan = {};
};

struct Planning {
  const Trace& trace;
  const Runs& runs;
  const Premises& premises;
  Plan plan = {};
  std::vector<bool> symbolic = {};  // For each node: it has no registers, and is worked out where it is used.
  std::vector<bool> absent = {};    // For each node: this role has no use for it, or leaves it in shared memory.
  std::vector<AccessNode> accesses = {};
  std::vector<std::optional<Layout>> layouts = {};  // For each node.

  /// Whether a node is a tile in registers.
  [[nodiscard]] bool is_held(int node) const;
  [[nodiscard]] Layouts layouts_for(int vector) const {
    return {log2_ceil(32 * plan.warps), log2_ceil(vector), premises.hopper || plan.chains_products};
  }
};

/// Whether the kernel has products, which of them are fused, their widths, whether they read padding, and whether its
/// pipelines' rounds are whole.
void find_products(Planning& planning);
/// Which tiles are symbolic, and whether vectors of indices may be.
void find_symbolic_tiles(Planning& planning);
/// Each access's adjacent axis, its width, and what it must test.
void prove_accesses(Planning& planning);
/// The adjacent lanes that a thread holds, and every tile's layout.
void choose_layouts(Planning& planning);
/// Which pipelines share their memory.
void share_buffers(Planning& planning);
/// One entry for each site, which is right for all of its accesses.
void merge_sites(Planning& planning);

/// The widest that an access can be, up to `most` lanes.
void choose_width(const Planning& planning, AccessNode& access, int most);

}  // namespace tegula::detail
