#include "compile/resources.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

// The largest number that ptxas printed before `words`.
std::size_t reported(std::string_view log, std::string_view words) {
  long long largest = 0;
  for (auto at = log.find(words); at != kAbsent; at = log.find(words, at + 1)) {
    const std::string_view before = log.substr(0, at);
    std::string_view digits = before.substr(before.find_last_not_of("0123456789") + 1);
    largest = std::max(largest, take_number(digits));
  }
  return static_cast<std::size_t>(largest);
}

std::size_t bytes_in(const Statement* marker) { return static_cast<std::size_t>(std::max(0LL, marker->number(0))); }

std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

SharedNeeds shared_needs(const Ptx& ptx) {
  std::size_t scratch = 0;
  for (const Statement* marker : ptx.all("tg.scratch")) scratch = std::max(scratch, bytes_in(marker));
  std::size_t buffers = 0;
  for (const Statement* marker : ptx.all("tg.buffer")) buffers += bytes_in(marker);
  std::set<std::vector<std::string_view>> lasting;  // Those with one size and key are one buffer.
  for (const Statement* marker : ptx.all("tg.lasting"))
    buffers += lasting.insert(marker->operands).second ? bytes_in(marker) : 0;
  return {round_up(scratch, 16), buffers};
}

void read_resources(const Ptx& ptx, Code& code) {
  code.registers = static_cast<int>(reported(code.log, " registers"));
  code.spill_bytes = reported(code.log, " bytes spill stores");
  code.stack_bytes = reported(code.log, " bytes stack frame");
  code.static_shared_bytes = reported(code.log, " bytes smem");
  const auto [scratch, buffers] = shared_needs(ptx);
  // Buffers are placed down from the top, which must be a multiple of 1024, and each KiB of them has a static byte.
  const std::size_t start = round_up(std::max(code.static_shared_bytes, buffers / 1024), 16);
  code.dynamic_shared_bytes = buffers == 0 ? scratch : round_up(start + scratch, 1024) - start + buffers;
}

}  // namespace tegula::detail
