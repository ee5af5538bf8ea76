#include "plan/ahead.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tegula/dsl/matrix/panel_sizes.hpp>

#include "base/format.hpp"
#include "plan/lifetimes.hpp"
#include "plan/slice.hpp"

namespace tegula::detail {
namespace {

constexpr int kSmallestCopy = 4;      // bytes, of cp.async
constexpr int kMostCopies = 64;       // for a tile, by each of the producer's threads
constexpr std::size_t kUnrolled = 3;  // A site with so many accesses is taken to be in a loop that was unrolled.

// The accesses of one entry of the plan.
struct Candidate {
  std::vector<const AccessNode*> accesses;
  const AccessPlan* plan = nullptr;  // Null if they disagree.
};

class AheadChooser {
 public:
  AheadChooser(const Planning& planning, Plan& whole)
      : planning_(planning), trace_(planning.trace), whole_(whole), needed_(trace_, planning.premises.writable) {
    for (const AccessNode& access : planning.accesses) {
      const AccessPlan& own = access.plan;
      if (trace_[access.node].is(Operation::kLoad) || trace_[access.node].is_pipelined())
        candidates_[{own.site, own.shape, own.element_bytes}].accesses.push_back(&access);
    }
    for (const AccessPlan& plan : whole.accesses) {
      const auto found = candidates_.find({plan.site, plan.shape, plan.element_bytes});
      if (found != candidates_.end()) found->second.plan = &plan;
    }
  }

  std::optional<AheadChoice> run() {
    std::vector<const Candidate*> operands;
    for (const auto& [key, candidate] : candidates_) {
      if (is_fetch(candidate) || (candidate.accesses[0]->feeds_product && is_repeated(candidate)))
        operands.push_back(&candidate);
    }
    if (operands.empty() || !whole_.products || !suits_the_kernel()) return {};
    for (const Candidate* operand : operands) {
      const std::string why = hindrance(*operand);
      if (why.empty()) {
        choose(*operand, true);
        continue;
      }
      const int line = planning_.premises.sites.at(operand->accesses[0]->plan.site).line;
      if (is_fetch(*operand)) return {};  // Its pipeline has a ring of its own.
      whole_.reasons.push_back(text_of("line {}: the load does not run ahead, because {}", line, why));
    }
    if (chosen_.empty()) return {};
    choose_companions();
    return follow_branches() ? finish() : std::nullopt;
  }

 private:
  [[nodiscard]] const Node& first_of(const Candidate& candidate) const { return trace_[candidate.accesses[0]->node]; }
  [[nodiscard]] bool is_fetch(const Candidate& candidate) const { return first_of(candidate).is(Operation::kFetch); }
  [[nodiscard]] int loop_of(int node) const {
    const std::vector<int>& loops = trace_.ptx.loops().around(trace_[node].statement->block);
    return loops.empty() ? -1 : loops.back();
  }

  // Whether every product of it is in a loop that it is not in.
  [[nodiscard]] bool is_resident(const Candidate& candidate) const {
    bool has_product = false;
    for (const AccessNode* access : candidate.accesses) {
      for (const int view : views_of(trace_, access->node)) {
        for (const int user : trace_[view].users) {
          if (!trace_[user].is(Operation::kProduct)) continue;
          if (!trace_.ptx.loops().repeats_apart(trace_[user].statement->block, trace_[access->node].statement->block))
            return false;
          has_product = true;
        }
      }
    }
    return has_product;
  }

  [[nodiscard]] bool is_repeated(const Candidate& candidate) const {
    const auto in_loop = [&](const AccessNode* access) { return trace_.loop_depth(access->node) > 0; };
    return (candidate.accesses.size() >= kUnrolled || std::ranges::any_of(candidate.accesses, in_loop)) &&
           !is_resident(candidate);
  }

  bool refuse(std::string_view why) {
    const bool has_pipeline = std::ranges::any_of(candidates_, [&](const auto& each) { return is_fetch(each.second); });
    if (!has_pipeline) whole_.reasons.push_back(text_of("no load runs ahead, because {}", why));
    return false;
  }

  bool suits_the_kernel() {
    const Premises& premises = planning_.premises;
    if (!premises.no_producer.empty()) return refuse(premises.no_producer);
    if (whole_.warps > 16) return refuse("a program of 32 warps has no room for more. Use fewer");
    const auto uses_cores = [](const Node& node) { return node.is(Operation::kProduct) && node.detail % 16 != 0; };
    if (!premises.pins_stages && std::ranges::none_of(trace_.nodes, uses_cores))
      return refuse("products off the tensor cores gain more from further programs. Set `stages` to insist");
    for (const Node& node : trace_.nodes) {
      if (node.kind == Node::Kind::kOpaque || node.statement->function != trace_[0].statement->function)
        return refuse("tiles pass through an array that is indexed at run time, or a function that is not inlined");
      // The copy engine needs no warps of its own, and earlier cards cannot give a producer's registers away.
      if (node.is_pipelined() && (premises.has_bulk_loads || !premises.hopper)) return false;
    }
    return true;
  }

  [[nodiscard]] Slice operands_of(const Candidate& candidate, Slice slice) const {
    for (const AccessNode* access : candidate.accesses) {
      const Node& node = trace_[access->node];
      for (int i = 0; i < (node.is(Operation::kFetch) ? 2 : 3); ++i) slice.add_node(node.operands[i]);
    }
    return slice;
  }

  // Empty if it can run ahead.
  [[nodiscard]] std::string hindrance(const Candidate& candidate) const {
    if (candidate.plan == nullptr) return "its calls read along different axes. Give each its own `load`";
    const AccessPlan& plan = *candidate.plan;
    const Node& first = first_of(candidate);
    if (first.element == ElementKind::kOther)
      return "its elements are complex or structs. Keep their parts in arrays of their own";
    for (const AccessNode* access : candidate.accesses) {
      const Node& node = trace_[access->node];
      if (node.is(Operation::kLoad) && (node.detail & kOfWritable) != 0)
        return "its pointer is to non-const, so it must follow the program's stores. Declare it `const`";
      if (node.is(Operation::kLoad) && node.operands[2] != kNoNode && trace_[node.operands[2]].dims.rank > 0)
        return "its fill is a tile. Use `where` after the load";
      if (access->is_doubtful || (plan.tests & kTestAxis) != 0)
        return "its rows may not start on 16 bytes. Make the pointer and the strides multiples of 16";
    }
    const int bytes = (plan.axis == 0 || (first.dims.rank == 2 && first.is_matrix()) ? plan.width : 1) * first.bytes;
    if (bytes < kSmallestCopy || (first.bytes << first.bits()) > kMostCopies * kProducerThreads * bytes)
      return text_of("it moves only {} at a time. Give one axis a stride of 1", size_text(bytes));
    const Slice slice = operands_of(candidate, Slice(trace_, planning_.premises.writable));
    if (!slice.obstacle().empty()) return text_of("its addresses or its mask depend on {}", slice.obstacle());
    return "";
  }

  // It may stay in its slot unless the kernel assigns to it, or keeps it from one step to the next.
  [[nodiscard]] bool is_multiplied_in_place(int load) const {
    bool is_operand = false;
    for (const int view : views_of(trace_, load)) {
      if (trace_[view].kind == Node::Kind::kChoice) return false;
      for (const int user : trace_[view].users) {
        if (trace_[user].is(Operation::kAssign) && trace_[user].operands[0] == view) return false;
        is_operand = is_operand || (trace_[user].is(Operation::kProduct) && trace_[user].operands[2] != view);
      }
    }
    return is_operand;
  }

  // Errs towards false, since other operands may be transposed or padded by the threads.
  [[nodiscard]] bool is_read_by_wgmma_alone(int load, int adjacent_axis) const {
    const Node& tile = trace_[load];
    const auto takes = [&](int view, const Node& user) {
      if (!user.is(Operation::kProduct)) return user.is(Operation::kMove) && user.dims.rank == 2;
      const bool is_transpose = view != load && trace_[view].operands[0] == load && trace_[view].detail == 0x3201;
      // wgmma transposes 16-bit operands only. The left one's depth is its axis 0, and the right one's its axis 1.
      const int axis = adjacent_axis ^ static_cast<int>(is_transpose);
      const bool lies_right = tile.bytes == 2 || ((view == load || is_transpose) && user.operands[1 - axis] != view);
      return lies_right && user.detail % 16 == tile.bytes && user.is_integer() == tile.is_integer() &&
             user.dims.bits(1) >= 6 && user.dims.bits(0) >= 3 && user.operands[2] != load;
    };
    const int step = 32 / tile.bytes;
    const bool suits =
        whole_.warps >= 4 && tile.bytes <= 4 && tile.dims.extent[0] % step == 0 && tile.dims.extent[1] % step == 0;
    return suits && is_multiplied_in_place(load) && std::ranges::all_of(views_of(trace_, load), [&](int view) {
             return std::ranges::all_of(trace_[view].users, [&](int user) { return takes(view, trace_[user]); });
           });
  }

  void choose(const Candidate& candidate, bool is_staged) {
    const Node& first = first_of(candidate);
    const bool is_turned = first.dims.rank == 2 && candidate.plan->axis == 1 && first.dims.extent[0] > 1;
    Channel channel;
    channel.ring.bytes =
        PanelSizes(is_turned ? moved_dims(first.dims, 2, 0x3201) : first.dims, first.bytes, whole_.trims_padding).bytes;
    for (const AccessNode* access : candidate.accesses) channel.nodes.push_back(access->node);
    const auto stays = [&](int node) { return is_multiplied_in_place(node); };
    channel.ring.lag = static_cast<int>(is_fetch(candidate) || std::ranges::all_of(channel.nodes, stays));
    const auto by_cores = [&](int node) { return is_read_by_wgmma_alone(node, static_cast<int>(is_turned)); };
    // One thread could speak for its warp's reads, but racecheck would then report them.
    channel.ring.freed_by_all = !planning_.premises.hopper || !std::ranges::all_of(channel.nodes, by_cores);
    channel.ring.fences_reads = planning_.premises.has_bulk_loads && channel.ring.freed_by_all;
    const auto is_multicast = [&](int node) { return (trace_[node].detail & multicast) != 0; };
    if (planning_.premises.cluster > 1 && planning_.premises.has_bulk_loads &&
        std::ranges::all_of(channel.nodes, is_multicast)) {
      channel.ring.sharers = planning_.premises.cluster;
      channel.ring.freed_by_all = false;
    }
    channel.ring.steps = is_staged ? 0 : 1;
    if (is_fetch(candidate)) channel.ring.steps = trace_[first.operands[2]].detail & kOwnHints;
    if (!is_staged && channel.ring.lag == 0) return;
    needed_ = operands_of(candidate, std::move(needed_));
    chosen_.emplace(&candidate, std::move(channel));
  }

  // The other loads of those loops would leave them waiting, and any other operand needs shared memory anyway.
  void choose_companions() {
    std::set<int> loops;
    for (const auto& [candidate, channel] : chosen_) {
      for (const int node : channel.nodes) loops.insert(loop_of(node));
    }
    for (const auto& [key, candidate] : candidates_) {
      const int node = candidate.accesses[0]->node;
      const bool is_beside = loop_of(node) != -1 && loops.contains(loop_of(node));
      const bool is_kept = (is_resident(candidate) || !is_beside) && (trace_[node].detail & for_dot) == 0;
      if (!chosen_.contains(&candidate) && (is_beside || is_kept) && hindrance(candidate).empty())
        choose(candidate, !is_kept);
    }
  }

  // The producer takes every branch that it can. If another matters, that shows in its code.
  bool follow_branches() {
    for (const Statement& branch : trace_.ptx.statements()) {
      if (branch.guard.empty() || branch.assembly >= 0) continue;
      Slice own(trace_, planning_.premises.writable);
      own.add_register(branch, branch.guard);
      if (own.reads_output_plainly()) return refuse(text_of("a branch depends on {}", own.obstacle()));
      if (own.obstacle().empty()) needed_.add_register(branch, branch.guard);
    }
    return true;
  }

  std::optional<AheadChoice> finish() {
    AheadChoice choice;
    for (int node = 0; node < trace_.size(); ++node) choice.in_producer.push_back(needed_.has(node));
    for (const auto& [key, candidate] : candidates_) {
      const auto found = chosen_.find(&candidate);
      if (found == chosen_.end()) continue;
      // What the producer reads for itself, it reads at once.
      const int site = first_of(candidate).site();
      bool is_read = false;
      for (int node = 0; node < trace_.size(); ++node)
        is_read = is_read || (needed_.has(node) && trace_[node].is(Operation::kLoad) && trace_[node].site() == site);
      if (!is_read) choice.channels.push_back(found->second);
    }
    if (choice.channels.empty() || !assign_rings(trace_, choice)) return {};
    return choice;
  }

  const Planning& planning_;
  const Trace& trace_;
  Plan& whole_;
  std::map<std::tuple<int, std::vector<int>, int>, Candidate> candidates_;
  std::map<const Candidate*, Channel> chosen_;
  Slice needed_;
};

}  // namespace

std::optional<AheadChoice> choose_loads_ahead(const Planning& planning, Plan& whole) {
  return AheadChooser(planning, whole).run();
}

}  // namespace tegula::detail
