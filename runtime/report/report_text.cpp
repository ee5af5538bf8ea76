#include <tegula/report.hpp>

#include "base/format.hpp"
#include "report/plan_text.hpp"

namespace tegula {
namespace {

constexpr int kWidestAccess = 16;

std::string why_not_wider(const Finding& access) {
  const std::string& why = access.how;
  if (why == "gather") return "the addresses are not adjacent along any axis";
  if (why == "extent") return "the tile's extent is no multiple of the adjacent elements that a thread holds";
  if (why == "small") return "the tile has no more elements for each thread";
  if (why == "layout") return "a thread holds no more adjacent elements (see the option `vector`)";
  if (why == "arguments") return detail::text_of("`{}` is no multiple of 16", access.argument);
  if (why == "offset") return "the kernel's own offset leaves the addresses unaligned";
  if (why == "stride")
    return access.argument.empty() ? "the addresses advance by more than one element"
                                   : detail::text_of("the stride `{}` is not 1", access.argument);
  return why;
}

std::string counted(int count, std::string_view one, std::string_view several) {
  return detail::text_of("{} {}", count, count == 1 ? one : several);
}

std::string describe_access(const Finding& access) {
  const bool loads = access.kind == Finding::Kind::Load;
  const int elements = access.element_bytes > 0 ? access.bytes / access.element_bytes : 1;
  return detail::text_of(
      "{}, {} ({}) at a time{}: {}", counted(access.count, loads ? "load" : "store", loads ? "loads" : "stores"),
      counted(access.bytes, "byte", "bytes"),
      elements == 0 ? "part of a struct" : counted(elements, "element", "elements"), access.in_loop ? " in a loop" : "",
      access.bytes >= kWidestAccess ? "the widest there is" : "not wider because " + why_not_wider(access));
}

std::string describe(const Occupancy& occupancy) {
  if (occupancy.programs == 0) return detail::text_of("none: a program needs more {} than there is", occupancy.limit);
  const std::string held =
      detail::text_of("{}%: {} a multiprocessor, with {} of its {} warps", 100 * occupancy.warps / occupancy.most_warps,
                      counted(occupancy.programs, "program", "programs"), occupancy.warps, occupancy.most_warps);
  if (occupancy.warps == occupancy.most_warps) return held;
  return held + "; limited by " +
         (occupancy.limit == "programs" ? "the number of programs (use more warps)" : occupancy.limit);
}

}  // namespace

std::string Finding::text() const {
  const char* flag = in_loop ? ", INSIDE A LOOP" : "";
  switch (kind) {
    case Kind::Load:
    case Kind::Store:
      return describe_access(*this);
    case Kind::Fallback:
      return how == "mask" ? "single elements instead wherever the mask cuts through a thread's adjacent elements"
                           : "single elements instead wherever the address turns out to be unaligned";
    case Kind::Conversion:
      return detail::text_of("{} through {}{}", counted(count, "layout conversion", "layout conversions"),
                             how == "shared" ? "shared memory" : how, flag);
    case Kind::Product:
      return detail::text_of("{} by {}{}", counted(count, "product", "products"), how, in_loop ? ", in a loop" : "");
    case Kind::Barrier:
      return counted(count, "barrier", "barriers") + flag;
    case Kind::Double:
      return detail::text_of("{} in double{}", counted(count, "instruction", "instructions"),
                             in_loop ? ", in a loop" : "");
  }
  return {};
}

std::string Report::text() const {
  std::string out = detail::text_of("{} for {}\n\n", kernel, architecture);
  const Finding* previous = nullptr;
  for (const Finding& finding : findings) {
    if (previous == nullptr || previous->line != finding.line || previous->file != finding.file) {
      out += finding.line == 0 ? "at no one line:\n"
                               : detail::text_of("{}:{}: {}\n", finding.file, finding.line, finding.code);
    }
    out += "  " + finding.text() + "\n";
    previous = &finding;
  }
  if (previous != nullptr) out += "\n";
  out += detail::plan_text(plan);
  out += detail::text_of("warps          {} a program{}\n", resources.warps,
                         plan.rings.empty() ? "" : ", with the producer's");
  out += detail::text_of("registers      {} a thread\n", resources.registers);
  out += detail::text_of("spills         {}\n",
                         resources.spill_bytes == 0 ? "none" : detail::size_text(resources.spill_bytes));
  out += detail::text_of("shared memory  {}\n",
                         resources.shared_bytes == 0 ? "none" : detail::size_text(resources.shared_bytes));
  out += detail::text_of("occupancy      {}\n", occupancy ? describe(*occupancy) : "not known for this architecture");
  for (const Warning& warning : warnings)
    out += detail::text_of("\nwarning: {}\n  {}\n", warning.message, warning.advice);
  return out;
}

}  // namespace tegula
