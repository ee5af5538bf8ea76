#include "compile/buffers.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr std::string_view kTakes = "// tg.takes ", kGivesBack = "// tg.gives_back ", kAllots = "// tg.buffer ";

/// The number after `marker`, or 0 if the line is something else.
int number_in(std::string_view line, std::string_view marker) {
  if (!line.starts_with(marker)) return 0;
  line.remove_prefix(marker.size());
  return static_cast<int>(std::clamp(take_number(line), 0LL, 1LL << 30));
}

/// The lines of an entry point, and the ways from one to another.
class Paths {
 public:
  explicit Paths(std::string_view entry) {
    for (const std::string_view line : split_text(entry, '\n')) {
      lines.push_back(trimmed(line));
      if (line.starts_with('$')) labels_[line.substr(0, line.find(':'))] = lines.size() - 1;
    }
  }

  /// The sizes of the buffers that may be taken while the one taken at line `start` is held.
  [[nodiscard]] std::set<int> taken_during(std::size_t start) const {
    const int size = number_in(lines[start], kTakes);
    std::set<int> taken;
    std::vector<bool> seen(lines.size());
    for (std::vector<std::size_t> ahead = {start + 1}; !ahead.empty();) {
      const std::size_t at = ahead.back();
      ahead.pop_back();
      if (at == lines.size() || seen[at]) continue;
      seen[at] = true;
      const std::string_view line = lines[at];
      if (number_in(line, kGivesBack) == size) continue;
      if (const int other = number_in(line, kTakes)) taken.insert(other);
      if (const auto name = line.find('$'); name != kAbsent && line.find("bra") < name) {
        const auto target = labels_.find(line.substr(name, line.find(';', name) - name));
        if (target != labels_.end()) ahead.push_back(target->second);
      }
      if (!line.starts_with("bra") && line != "ret;") ahead.push_back(at + 1);
    }
    return taken;
  }

  std::vector<std::string_view> lines;

 private:
  std::map<std::string_view, std::size_t> labels_;
};

}  // namespace

std::optional<BufferSizes> common_buffers(std::string_view ptx) {
  const std::size_t first = ptx.find(kAllots), last = ptx.rfind(kAllots);
  if (first == last) return {};
  // Paths are not followed through calls or tables of jumps.
  const std::size_t begin = ptx.find(".entry "), end = ptx.find("\n}\n", last);
  if (begin > ptx.find(kTakes) || end < ptx.rfind(kTakes) || ptx.find(".func", begin) < ptx.rfind(kTakes)) return {};
  const std::string_view entry = ptx.substr(begin, end - begin);
  if (entry.find("brx.idx") != kAbsent) return {};

  const Paths paths(entry);
  std::map<int, long long> totals;  // by size
  std::set<std::pair<int, int>> overlaps;
  for (std::size_t at = 0; at < paths.lines.size(); ++at) {
    if (const int size = number_in(paths.lines[at], kAllots) / 1024) totals[size] += size;
    if (const int size = number_in(paths.lines[at], kTakes)) {
      for (const int other : paths.taken_during(at)) overlaps.emplace(std::min(size, other), std::max(size, other));
    }
  }

  std::optional<BufferSizes> best;
  long long best_saving = 0;
  for (auto low = totals.begin(); low != totals.end(); ++low) {
    long long total = 0;
    for (auto high = low; high != totals.end(); ++high) {
      const BufferSizes sizes{low->first, high->first};
      const auto within = [&](const auto& pair) { return pair.first >= sizes.least && pair.second <= sizes.most; };
      if (std::ranges::any_of(overlaps, within)) break;
      total += high->second;
      if (total - sizes.most <= best_saving) continue;
      best = sizes;
      best_saving = total - sizes.most;
    }
  }
  return best;
}

}  // namespace tegula::detail
