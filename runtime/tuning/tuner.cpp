#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <tegula/detail/tuning_file.hpp>
#include <tegula/tuner.hpp>

#include "base/format.hpp"
#include "tuning/candidates.hpp"

namespace tegula {
namespace {

// Any thread may read while one at a time writes. Nothing is ever removed.
class Winners {
 public:
  std::optional<std::size_t> find(Device device, const TuningKey& key) const noexcept {
    const Node* node = node_of(device, key);
    return node != nullptr ? std::optional(node->winner.load(std::memory_order_relaxed)) : std::nullopt;
  }

  void set(Device device, const TuningKey& key, std::size_t winner) {
    if (Node* node = node_of(device, key)) {
      node->winner = winner;
    } else {
      std::atomic<Node*>& head = heads_[slot(key)];
      head = &nodes_.emplace_back(device, key, winner, head.load());
    }
  }

 private:
  static constexpr int kSlotBits = 8;

  struct Node {
    Node(Device on, const TuningKey& of, std::size_t index, Node* rest)
        : device(on), key(of), winner(index), next(rest) {}

    Device device;
    TuningKey key;
    std::atomic<std::size_t> winner;
    Node* next;
  };

  static std::size_t slot(const TuningKey& key) noexcept {
    std::uint64_t hash = key.arguments_digest();
    for (const std::int64_t value : key) hash = (hash + static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15;
    return hash >> (64 - kSlotBits);
  }

  Node* node_of(Device device, const TuningKey& key) const noexcept {
    for (Node* node = heads_[slot(key)].load(std::memory_order_acquire); node != nullptr; node = node->next) {
      if (node->key.arguments_digest() != key.arguments_digest() || node->device != device) continue;
      if (std::ranges::equal(key, node->key)) return node;
    }
    return nullptr;
  }

  std::array<std::atomic<Node*>, 1 << kSlotBits> heads_{};
  std::deque<Node> nodes_;
};

}  // namespace

class DynamicTuner::State {
 public:
  State(std::vector<DynamicKernel> kernels, TunerOptions options)
      : candidates(std::move(kernels)),
        options_(std::move(options)),
        table_(detail::parse_tuning_table(options_.table, "the tuning table")) {
    if (candidates.empty()) throw Error(ErrorKind::InvalidArgument, "a tuner needs at least one candidate.");
    const DynamicKernel& first = candidates.front();
    for (const DynamicKernel& other : candidates) {
      if (detail::family_of(other) == detail::family_of(first) && other.text_digest() == first.text_digest()) continue;
      detail::fail(ErrorKind::InvalidArgument,
                   "a tuner's candidates differ only in constants and options, but it has {} and {}.", first.name(),
                   other.name());
    }
    detail::check_reference(options_.sweep, candidates.size());
    if (options_.file.empty()) return;
    file_ = std::filesystem::absolute(options_.file);
    detail::read_tuning_file(file_);  // Damage shows now, not at some later launch.
  }

  std::size_t choose(const Stream& stream, const TuningKey& key, const GridOf& grid_of, Arguments arguments) {
    const std::scoped_lock lock(mutex_);
    const Device device = stream.device();
    if (const std::optional<std::size_t> chosen = winners.find(device, key)) return *chosen;
    const std::optional<Lead> lead = lead_for(device, key, arguments);
    std::optional<std::size_t> winner;
    const bool can_run = !stream.capturing() && !stream.rehearsing();
    if (lead && (is_trusted(*lead, key) || (can_run && passes(*lead, stream, key, grid_of, arguments)))) {
      winner = lead->index;
    } else if (!can_run) {
      return stand_in(device, arguments);
    } else if (options_.tune) {
      return tune(stream, key, grid_of, arguments).winner;
    } else if (options_.sweep.reference || !compares()) {
      winner = stand_in(device, arguments);
    } else {
      const std::vector<Trial> trials = detail::cross_check(stream, candidates, grid_of, arguments, options_.sweep);
      winner = std::ranges::find(trials, Trial::Outcome::Timed, &Trial::outcome) - trials.begin();
    }
    winners.set(device, key, *winner);
    return *winner;
  }

  Sweep tune(const Stream& stream, const TuningKey& key, const GridOf& grid_of, Arguments arguments) {
    const std::scoped_lock lock(mutex_);
    const Device device = stream.device();
    Sweep result = sweep(stream, candidates, grid_of, arguments, options_.sweep);
    winners.set(device, key, result.winner);
    fastest_[{device.properties().name, {key.begin(), key.end()}}] = result.winner;
    if (!file_.empty()) {
      const std::string label = detail::stored_label(candidates[result.winner], device, arguments);
      detail::TuningEntry entry{subject(device, key), label, result.trials[result.winner].timing.median};
      if (key.arguments_digest() != 0 && compares()) entry.checked = {key.arguments_digest()};
      detail::save_tuning_entry(file_, entry);
    }
    return result;
  }

  const std::vector<DynamicKernel> candidates;
  Winners winners;

 private:
  // The fastest candidate for a key, which may yet be wrong for a launch's arguments.
  struct Lead {
    std::size_t index;
    std::optional<detail::TuningEntry> stored;
  };

  [[nodiscard]] bool compares() const { return options_.sweep.verify && candidates.size() > 1; }

  detail::TuningSubject subject(Device device, const TuningKey& key) const {
    const DynamicKernel& any = candidates.front();
    return {detail::family_of(any), any.text_digest(), device.properties().name, {key.begin(), key.end()}};
  }

  std::optional<Lead> lead_for(Device device, const TuningKey& key, Arguments arguments) const {
    const detail::TuningSubject wanted = subject(device, key);
    std::vector<detail::TuningEntry> entries;
    if (!file_.empty()) entries = detail::read_tuning_file(file_);
    entries.insert(entries.end(), table_.begin(), table_.end());
    for (const detail::TuningEntry& entry : entries) {
      if (entry.subject != wanted) continue;
      if (const auto winner = detail::named_by(entry.winner, candidates, device, arguments))
        return Lead{*winner, entry};
    }
    const auto timed = fastest_.find({wanted.device, wanted.key});
    return timed != fastest_.end() ? std::optional(Lead{timed->second, {}}) : std::nullopt;
  }

  [[nodiscard]] bool is_trusted(const Lead& lead, const TuningKey& key) const {
    return key.arguments_digest() == 0 || !compares() || lead.index == options_.sweep.reference ||
           (lead.stored && std::ranges::count(lead.stored->checked, key.arguments_digest()) != 0);
  }

  // Runs the lead beside the reference, or with none beside all the others.
  bool passes(const Lead& lead, const Stream& stream, const TuningKey& key, const GridOf& grid_of,
              Arguments arguments) const {
    std::vector<std::size_t> field{lead.index};
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (i != lead.index && options_.sweep.reference.value_or(i) == i) field.push_back(i);
    }
    std::vector<DynamicKernel> kernels;
    for (const std::size_t i : field) kernels.push_back(candidates[i]);
    SweepOptions options = options_.sweep;
    if (options.reference) options.reference = 1;
    const auto grid = [&](std::size_t i) { return grid_of(field[i]); };
    if (detail::cross_check(stream, kernels, grid, arguments, options)[0].outcome != Trial::Outcome::Timed)
      return false;
    try {
      if (lead.stored && options_.tune && !file_.empty())
        detail::save_checked(file_, *lead.stored, key.arguments_digest());
    } catch (const Error&) {  // A file that cannot be written costs the next process this check, and no more.
    }
    return true;
  }

  // A candidate that needs no check.
  std::size_t stand_in(Device device, Arguments arguments) const {
    if (options_.sweep.reference) return *options_.sweep.reference;
    if (!compares()) return first_that_compiles(device, arguments);
    detail::fail(
        ErrorKind::InvalidArgument,
        "no candidate of {} has been checked on these arguments, and none can run during a graph's capture or a "
        "rehearsal.\nLaunch it once beforehand, or name a candidate that is always right as the `reference`.",
        detail::family_of(candidates.front()));
  }

  // The last is not tried: its launch will give the error.
  std::size_t first_that_compiles(Device device, Arguments arguments) const {
    for (std::size_t i = 0; i + 1 < candidates.size(); ++i) {
      try {
        candidates[i].prepare(device, arguments);
        return i;
      } catch (const Error& error) {
        if (!detail::is_one_candidates_fault(error)) throw;
      }
    }
    return candidates.size() - 1;
  }

  TunerOptions options_;
  std::vector<detail::TuningEntry> table_;
  std::map<std::pair<std::string, std::vector<std::int64_t>>, std::size_t> fastest_;  // By the device's model and key.
  std::filesystem::path file_;
  std::recursive_mutex mutex_;
};

DynamicTuner::DynamicTuner(std::vector<DynamicKernel> candidates, TunerOptions options)
    : state_(std::make_shared<State>(std::move(candidates), std::move(options))) {}

std::optional<std::size_t> DynamicTuner::find(Device device, const TuningKey& key) const noexcept {
  return state_->winners.find(device, key);
}

std::size_t DynamicTuner::choose(const Stream& stream, const TuningKey& key, const GridOf& grid_of,
                                 Arguments arguments) const {
  if (const std::optional<std::size_t> found = find(stream.device(), key)) return *found;
  return state_->choose(stream, key, grid_of, arguments);
}

Sweep DynamicTuner::tune(const Stream& stream, const TuningKey& key, const GridOf& grid_of, Arguments arguments) const {
  return state_->tune(stream, key, grid_of, arguments);
}

const std::vector<DynamicKernel>& DynamicTuner::candidates() const noexcept { return state_->candidates; }

}  // namespace tegula
