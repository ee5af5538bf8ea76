#include "report/ptx_findings.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <tegula/dsl/hints.hpp>
#include <tuple>

#include "base/format.hpp"
#include "ptx/ptx.hpp"

namespace tegula::detail {
namespace {

using Kind = Finding::Kind;

// Where a layout keeps an access narrow, the planner may have chosen it for the sake of accesses that are narrower.
const AccessPlan* limiting_access(const Statement& marker, const Plan& plan) {
  const auto own = std::ranges::find_if(plan.accesses, [&](const AccessPlan& access) {
    return access.site == marker.number(4) && access.element_bytes == marker.number(1) &&
           access.limit != AccessPlan::Limit::None && access.width * access.element_bytes <= marker.number(0);
  });
  return own != plan.accesses.end() ? &*own : nullptr;
}

Finding access_in(const Statement& marker, const Plan& plan) {
  Finding finding{.kind = marker.opcode == "tg.load" ? Kind::Load : Kind::Store,
                  .bytes = static_cast<int>(marker.number(0)),
                  .element_bytes = static_cast<int>(marker.number(1))};
  const long long limit = marker.number(3);
  if (limit == kWidest) return finding;
  finding.how = limit == kOddExtent ? "extent" : limit == kFewLanes ? "small" : limit == kLayout ? "layout" : "gather";
  const AccessPlan* const planned = limit != kFewLanes ? limiting_access(marker, plan) : nullptr;
  if (planned == nullptr) {
    if (limit == kPlanned) finding.how = "extent";
    return finding;
  }
  using Limit = AccessPlan::Limit;
  finding.how = planned->limit == Limit::Argument ? "arguments"
                : planned->limit == Limit::Offset ? "offset"
                : planned->limit == Limit::Stride ? "stride"
                                                  : "gather";
  finding.argument = planned->argument;
  return finding;
}

bool computes_in_double(const Statement& statement) {
  const std::string_view name = statement.name();
  return statement.opcode.find(".f64") != kAbsent && name != "mov" && name != "ld" && name != "st" && name != "selp";
}

std::optional<Finding> finding_in(const Statement& statement, const Plan& plan) {
  const std::string_view opcode = statement.opcode;
  const std::string how(statement.operand(0));
  if (opcode == "tg.load" || opcode == "tg.store") return access_in(statement, plan);
  if (opcode == "tg.unaligned") return Finding{.kind = Kind::Fallback, .how = "alignment"};
  if (opcode == "tg.ragged") return Finding{.kind = Kind::Fallback, .how = "mask"};
  if (opcode == "tg.convert") return Finding{.kind = Kind::Conversion, .how = how};
  if (opcode == "tg.dot") return Finding{.kind = Kind::Product, .how = how};
  if (computes_in_double(statement)) return Finding{.kind = Kind::Double};
  const bool waits = opcode.starts_with("bar.sync") || opcode.starts_with("bar.red") ||
                     opcode.starts_with("barrier.sync") || opcode.starts_with("barrier.red");
  return waits ? std::optional(Finding{.kind = Kind::Barrier}) : std::nullopt;
}

}  // namespace

std::vector<Finding> find_in_ptx(std::string_view text, const Plan& plan) {
  const Ptx ptx(text);
  std::vector<Finding> found;
  for (const Statement& statement : ptx.statements()) {
    std::optional<Finding> finding = finding_in(statement, plan);
    // Where loads run ahead, the first barrier is the runtime's own.
    if (!finding || (!plan.rings.empty() && statement.opcode == "bar.sync" && statement.operands.size() == 1)) continue;
    if (statement.line != 0) finding->file = statement.file;
    finding->line = statement.line;
    finding->in_loop = ptx.loop_depth(statement) != 0;
    found.push_back(std::move(*finding));
  }
  const auto identity = [](const Finding& f) {
    return std::tie(f.file, f.line, f.kind, f.in_loop, f.bytes, f.element_bytes, f.how, f.argument);
  };
  std::ranges::sort(found, [&](const Finding& a, const Finding& b) { return identity(a) < identity(b); });
  std::vector<Finding> findings;
  for (const Finding& finding : found) {
    if (!findings.empty() && identity(findings.back()) == identity(finding)) {
      ++findings.back().count;
    } else {
      findings.push_back(finding);
    }
  }
  return findings;
}

}  // namespace tegula::detail
