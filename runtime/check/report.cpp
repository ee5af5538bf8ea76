#include "check/report.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/format.hpp"
#include "compile/diagnostics.hpp"

namespace tegula::detail {
namespace {

std::string coordinates_text(const std::vector<std::string>& coordinates) {
  return coordinates.size() == 1 ? coordinates[0] : "(" + joined(coordinates) + ")";
}

std::string program_text(unsigned number, Extents grid) {
  std::vector<std::string> coordinates;
  for (int axis = 0; axis < (grid[2] > 1 ? 3 : grid[1] > 1 ? 2 : 1); number /= grid[axis++]) {
    coordinates.push_back(text_of("{}", number % grid[axis]));
  }
  return "program " + coordinates_text(coordinates);
}

std::string lane_text(const CheckReport& report) {
  std::vector<std::string> coordinates;
  for (int back = 0, position = report.finding.position; back < report.rank; position /= report.extents[back++]) {
    coordinates.insert(coordinates.begin(), text_of("{}", position % report.extents[back]));
  }
  return coordinates.empty() ? "" : ", tile element " + coordinates_text(coordinates);
}

std::string_view use_text(Use use) { return use == Use::kLoad ? "load" : use == Use::kStore ? "store" : "atomic"; }

// The argument that a stray address most likely came from: one that suits the access, and is near where it started.
std::size_t likeliest_region(const std::vector<CheckedRegion>& table, const Finding& finding) {
  const std::uint64_t start = finding.origin != 0 ? finding.origin : finding.address;
  const auto unlikelihood = [&](const CheckedRegion& region) {
    // Running past an end is far commoner than starting before a beginning.
    const std::uint64_t distance = start < region.begin ? 16 * std::min(region.begin - start, std::uint64_t{1} << 59)
                                                        : start - std::min(start, region.end);
    return std::tuple(region.read_only && writes(finding.use), region.begin != start,
                      region.element_bytes != finding.bytes, region.read_only != finding.through_const, distance);
  };
  return static_cast<std::size_t>(std::ranges::min_element(table, {}, unlikelihood) - table.begin());
}

std::string describe_access(const LaunchNotes& launch, bool open, const Finding& finding, const std::string& who) {
  const std::string_view use = use_text(finding.use);
  const std::size_t which =
      finding.region >= 0 ? static_cast<std::size_t>(finding.region) : likeliest_region(launch.table, finding);
  if (which == launch.table.size() || (finding.region < 0 && open)) {
    return text_of("{} at the {} address {:#x}: {}.\nLook at where the pointer comes from.", use,
                   finding.fault == Fault::kMisaligned ? "misaligned" : "null", finding.address, who);
  }
  const CheckedRegion& region = launch.table[which];
  const std::int64_t size = region.element_bytes != 0 ? region.element_bytes : finding.bytes;
  const auto offset = static_cast<std::int64_t>(finding.address - region.begin);
  const std::string& name = launch.names[which];
  const std::string where = text_of("index {}, {}", offset / size - (offset % size < 0 ? 1 : 0), who);
  switch (finding.fault) {
    case Fault::kOutside:
      return text_of("{} {} of {} ({} elements{}): {}.\nGive the {} a mask, or check the index and the grid.", use,
                     offset < 0 ? "before the start" : "past the end", name,
                     static_cast<std::int64_t>(region.end - region.begin) / size, region.begin == 0 ? ", null" : "",
                     where, use);
    case Fault::kMisaligned:
      return text_of(
          "misaligned {} of {} bytes at byte {} of {}: {}.\nAn element's address is a multiple of its alignment.", use,
          finding.bytes, offset, name, where);
    case Fault::kUnwritten:
      return text_of(
          "{} reads an element of {} that nothing has written: {}.\nFill the buffer first, or mask the element.", use,
          name, where);
    case Fault::kAliased:
      return text_of(
          "{} of {} at {}, which this program {} at line {}.\nAn input and an output may be the same array only if "
          "each "
          "element is read just where it is then overwritten. "
          "Use separate arrays, or read through a pointer to non-const.",
          finding.other_wrote ? "load through a pointer to const" : use, name, where,
          finding.other_wrote ? "wrote" : "read through a pointer to const for another tile element",
          static_cast<unsigned>(finding.other.line));
    default:
      const Visit other = finding.other;
      return text_of(
          "race on {}: {} at {}, which {} {}{} at line {}.\nGive each element to one program, or order them with "
          "atomics.",
          name, use, where, program_text(static_cast<unsigned>(other.program) - 1, launch.grid),
          finding.other_wrote ? "wrote" : "read", other.atomic != 0 ? " atomically" : "",
          static_cast<unsigned>(other.line));
  }
}

std::string describe_finding(const LaunchNotes& launch, const CheckedLaunch& outcome) {
  const CheckReport& report = outcome.report;
  const Finding& finding = report.finding;
  const std::string who = program_text(outcome.failed, launch.grid) + lane_text(report);
  switch (finding.fault) {
    case Fault::kOverflow:
      return text_of("signed overflow: {} {} {} does not fit int{}_t: {}.\n{}", finding.left, finding.operation,
                     finding.right, 8 * finding.bytes, who,
                     finding.bytes == 4 ? "Use cast<int64_t> first, or an unsigned type to wrap."
                                        : "Use an unsigned type to wrap.");
    case Fault::kDivision:
      return text_of(
          "integer division by zero: {} {} 0: {}.\nDivide by where(b != 0, b, 1) if such elements are not used.",
          finding.left, finding.operation, who);
    case Fault::kNoMultiple:
      return text_of("multiple_of<{1}> was given {0}: {2}.\nPromise only a factor that every value has.", finding.left,
                     finding.right, who);
    case Fault::kNoSuchLane:
      return text_of(
          "gather of index {} from an axis of {} elements: {}.\nClamp the index, even where the element is not used.",
          finding.left, finding.right, who);
    case Fault::kMisfit:
      return text_of("{} does not fit {}int{}_t: {}.\nClamp the value first, and replace a NaN.", finding.real,
                     finding.to_signed ? "" : "u", 8 * finding.bytes, who);
    case Fault::kAccessInMap:
      return text_of("{}: {}.\n{}", kAccessInMap, who, kAccessInMapRemedy);
    case Fault::kChangingSource:
      return text_of(
          "a pipeline's source gave two places for step {}: {}.\nIt runs ahead of the loop, so compute the "
          "addresses from the step's number, and step no pointer.",
          finding.left, who);
    case Fault::kFailedCheck:
      return text_of("check failed: {}: {}.", std::string_view(report.message), who);
    default:
      return describe_access(launch, outcome.open, finding, who);
  }
}

}  // namespace

LaunchNotes::LaunchNotes(const LaunchToCheck& launch, const Regions& regions)
    : function(launch.instance.declaration.name),
      kernel(shortened(launch.instance.name, 500)),
      device(launch.stream.device().name()),
      grid(launch.grid),
      table(regions.table),
      names(regions.names) {}

std::string describe_fault(const LaunchNotes& launch, const CheckedLaunch& outcome) {
  const std::string_view file = outcome.report.file;
  // An operation that takes any number of indices cannot also take its caller's line.
  const std::string place = file.find("tegula/dsl/") != std::string_view::npos
                                ? text_of("in {}", launch.function)
                                : text_of("{}:{}", file, outcome.report.line);
  return place + ": " + describe_finding(launch, outcome) +
         text_of("\n{} failed this check on {}.", launch.kernel, launch.device);
}

}  // namespace tegula::detail
