#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <mutex>
#include <tegula/detail/tuning_file.hpp>
#include <tegula/tuner.hpp>

#include "base/format.hpp"
#include "tuning/candidates.hpp"

namespace tegula {
namespace {

std::int64_t bucket(std::uint64_t size) {
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 62;
  return size == 0 ? 0 : static_cast<std::int64_t>(std::bit_ceil(std::min(size, kLargest)));
}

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
    std::uint64_t hash = 0;
    for (const std::int64_t value : key) hash = (hash + static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15;
    return hash >> (64 - kSlotBits);
  }

  Node* node_of(Device device, const TuningKey& key) const noexcept {
    for (Node* node = heads_[slot(key)].load(std::memory_order_acquire); node != nullptr; node = node->next) {
      if (node->device == device && std::equal(key.begin(), key.end(), node->key.begin(), node->key.end())) return node;
    }
    return nullptr;
  }

  std::array<std::atomic<Node*>, 1 << kSlotBits> heads_{};
  std::deque<Node> nodes_;
};

}  // namespace

TuningKey::TuningKey(std::initializer_list<std::int64_t> values) {
  for (const std::int64_t value : values) push_back(value);
}

void TuningKey::push_back(std::int64_t value) {
  if (size_ == kCapacity) detail::fail(ErrorKind::InvalidArgument, "a tuning key holds at most {} values.", kCapacity);
  values_[size_++] = value;
}

TuningKey TuningKey::of(Arguments arguments) noexcept {
  TuningKey key;
  const auto add = [&](std::int64_t value) {
    if (key.size_ < kCapacity) key.values_[key.size_++] = value;
  };
  for (const Argument& argument : arguments) {
    const detail::ArgumentValue& value = argument.value();
    if (value.kind == detail::ArgumentKind::Tensor) {
      const Dimensions& extents = value.tensor.extents;
      for (int axis = 0; axis < extents.rank(); ++axis) add(bucket(extents[axis]));
    }
    const bool is_signed = value.kind == detail::ArgumentKind::Signed || value.is_enumerator;
    if (is_signed && static_cast<std::int64_t>(value.integer) < 0) {
      add(-bucket(-value.integer));
    } else if (is_signed || value.kind == detail::ArgumentKind::Unsigned) {
      add(bucket(value.integer));
    }
  }
  return key;
}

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
    if (options_.file.empty()) return;
    file_ = std::filesystem::absolute(options_.file);
    detail::read_tuning_file(file_);  // Damage shows now, not at some later launch.
  }

  std::size_t choose(const Stream& stream, const TuningKey& key, const GridOf& grid_of, Arguments arguments) {
    const std::scoped_lock lock(mutex_);
    const Device device = stream.device();
    if (const std::optional<std::size_t> chosen = winners.find(device, key)) return *chosen;
    std::optional<std::size_t> winner = stored(device, key, arguments);
    if (!winner && options_.tune) {
      return stream.capturing() ? first_that_compiles(device, arguments) : tune(stream, key, grid_of, arguments).winner;
    }
    if (!winner) winner = first_that_compiles(device, arguments);
    winners.set(device, key, *winner);
    return *winner;
  }

  Sweep tune(const Stream& stream, const TuningKey& key, const GridOf& grid_of, Arguments arguments) {
    const std::scoped_lock lock(mutex_);
    Sweep result = sweep(stream, candidates, grid_of, arguments, options_.sweep);
    winners.set(stream.device(), key, result.winner);
    const Trial& best = result.trials[result.winner];
    if (!file_.empty()) {
      const std::string label = detail::stored_label(candidates[result.winner], stream.device(), arguments);
      detail::save_tuning_entry(file_, {subject(stream.device(), key), label, best.timing.median});
    }
    return result;
  }

  const std::vector<DynamicKernel> candidates;
  Winners winners;

 private:
  detail::TuningSubject subject(Device device, const TuningKey& key) const {
    const DynamicKernel& any = candidates.front();
    return {detail::family_of(any), any.text_digest(), device.properties().name, {key.begin(), key.end()}};
  }

  std::optional<std::size_t> stored(Device device, const TuningKey& key, Arguments arguments) const {
    const detail::TuningSubject wanted = subject(device, key);
    std::vector<detail::TuningEntry> entries;
    if (!file_.empty()) entries = detail::read_tuning_file(file_);
    entries.insert(entries.end(), table_.begin(), table_.end());
    for (const detail::TuningEntry& entry : entries) {
      if (entry.subject != wanted) continue;
      if (const auto winner = detail::named_by(entry.winner, candidates, device, arguments)) return winner;
    }
    return std::nullopt;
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
