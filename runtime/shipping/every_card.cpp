#include "shipping/every_card.hpp"

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/digest.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "bundle/recording.hpp"
#include "cache/store.hpp"
#include "device/described.hpp"
#include "launch/notes.hpp"
#include "launch/specialisation.hpp"

namespace tegula::detail {
namespace {

// The rehearsals of a library call come back to the line that started them.
thread_local bool is_visiting_cards = false;

class VisitingCards {
 public:
  VisitingCards() : before_(std::exchange(is_visiting_cards, true)) {}
  VisitingCards(const VisitingCards&) = delete;
  VisitingCards& operator=(const VisitingCards&) = delete;
  ~VisitingCards() { is_visiting_cards = before_; }

 private:
  bool before_;
};

struct RecordedCalls {
  std::mutex mutex;
  std::set<std::string> calls;
  std::set<std::pair<std::string, int>> variants;  // By key and architecture.
};

std::string key_of(const DynamicKernel& kernel, Facts facts) {
  return variant_key(kernel.specialisation().instance, {}, facts);
}

// Two calls are taken to be the same if they make the same launches here, and on the smallest and the largest card of
// each architecture. A model repeats its calls in every layer, and visiting every card takes milliseconds.
std::string identity_of(Backend& here, const Rehearsal& call) {
  RehearsalNotes notes;
  std::string shapes;
  notes.rehearse(here, call, &shapes);
  for (const NotedVariant& variant : notes.variants) variant.kernel.specialisation().is_chosen_by_card = true;
  for (const CardFamily& family : card_families()) {
    for (Backend* card : {family.cards.front(), family.cards.back()}) notes.rehearse(*card, call, &shapes);
  }
  for (const NotedVariant& variant : notes.variants)
    shapes += key_of(variant.kernel, variant.facts) + (variant.overlaps.empty() ? "" : "+");
  return digest_of(shapes);
}

}  // namespace

std::vector<int> described_architectures() {
  std::vector<int> architectures = {0};
  for (const CardFamily& family : card_families()) architectures.push_back(family.architecture);
  return architectures;
}

std::vector<CardVariant> variants_on(int architecture, const Rehearsal& rehearsal) {
  const VisitingCards visiting;
  RehearsalNotes notes;
  if (architecture == 0) notes.rehearse(host_backend({}), rehearsal);
  for (const CardFamily& family : card_families()) {
    if (family.architecture != architecture) continue;
    for (Backend* card : family.cards) notes.rehearse(*card, rehearsal);
  }
  std::vector<CardVariant> variants;
  for (NotedVariant& noted : notes.variants) {
    variants.push_back({noted.kernel, noted.facts});
    noted.facts.overlaps = true;
    if (!noted.overlaps.empty()) variants.push_back({noted.kernel, noted.facts});
  }
  return variants;
}

bool records_calls() {
  static const bool records = is_being_recorded();
  return records && !is_visiting_cards;
}

void record_on_every_card(const Stream& stream, const Rehearsal& call) {
  // The call itself will report wrong arguments, and a card that refuses it has nothing to launch.
  const Rehearsal attempt = [&](const Stream& idle) {
    try {
      call(idle);
    } catch (const Error&) {
    }
  };
  const VisitingCards visiting;
  const std::string identity = identity_of(stream.queue().backend, attempt);
  auto& recorded = immortal<RecordedCalls>();
  const std::lock_guard lock(recorded.mutex);
  if (recorded.calls.contains(identity)) return;
  std::map<std::string, RecordedUse> uses;
  for (const int architecture : described_architectures()) {
    for (const auto& [kernel, facts] : variants_on(architecture, attempt)) {
      const std::string key = key_of(kernel, facts);
      if (recorded.variants.contains({key, architecture})) continue;
      RecordedUse& use = uses.try_emplace(key, RecordedUse{kernel.specialisation().instance, facts, {}}).first->second;
      use.architectures.push_back(architecture);
    }
  }
  std::vector<RecordedUse> fresh;
  for (const auto& [key, use] : uses) fresh.push_back(use);
  record_uses(fresh);
  for (const auto& [key, use] : uses) {
    for (const int architecture : use.architectures) recorded.variants.emplace(key, architecture);
  }
  recorded.calls.insert(identity);
}

}  // namespace tegula::detail
