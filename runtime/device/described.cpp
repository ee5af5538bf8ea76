#include "device/described.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/process.hpp"
#include "compile/multiprocessor.hpp"
#include "device/idle_queue.hpp"

namespace tegula::detail {
namespace {

struct Chip {
  int architecture;
  int most_multiprocessors;
};

// The largest chip of each architecture. A card, or a MIG slice of one, has some of its multiprocessors, in pairs.
constexpr Chip kChips[] = {{80, 128},  {86, 84},   {87, 16},  {89, 144},  {90, 144},
                           {100, 160}, {103, 160}, {110, 24}, {120, 192}, {121, 48}};

// The library's built-in tuning table knows this card by its name.
constexpr struct {
  int architecture, multiprocessors;
  const char* name;
} kTunedCard = {90, 132, "NVIDIA H100 80GB HBM3"};

class DescribedGpu final : public Backend {
 public:
  DescribedGpu(int architecture, int multiprocessors, std::string model) : Backend({TargetKind::Gpu, architecture}, 0) {
    const Multiprocessor* const limits = multiprocessor_of(architecture);
    if (limits == nullptr) fail(ErrorKind::InvalidArgument, "the limits of {} are not known.", target.name());
    properties_.name = model.empty() ? target.name() : std::move(model);
    properties_.architecture = architecture;
    properties_.multiprocessors = multiprocessors;
    properties_.threads_per_multiprocessor = 32 * limits->warps;
    properties_.programs_per_multiprocessor = limits->programs;
    properties_.registers_per_multiprocessor = kMultiprocessorRegisters;
    properties_.shared_bytes_per_multiprocessor = static_cast<std::size_t>(limits->shared_kib) << 10;
    properties_.shared_bytes_per_program = properties_.shared_bytes_per_multiprocessor - 1024;
  }

  const DeviceProperties& properties() override { return properties_; }
  std::shared_ptr<Queue> make_queue() override { return std::make_shared<IdleQueue>(*this); }

 private:
  void load(const Code& code, Function& function) override {
    function.module = std::make_shared<Code>(code);
    function.handle = function.module.get();
  }

  DeviceProperties properties_;
};

struct DescribedGpus {
  std::mutex mutex;
  std::map<std::pair<int, int>, DescribedGpu> gpus;
};

struct CardFamilies {
  CardFamilies() {
    for (const Chip& chip : kChips) {
      std::vector<Backend*>& cards = all.emplace_back(CardFamily{chip.architecture, {}}).cards;
      for (int count = 2; count <= chip.most_multiprocessors; count += 2) {
        cards.push_back(&described_gpu(chip.architecture, count));
        if (chip.architecture == kTunedCard.architecture && count == kTunedCard.multiprocessors)
          cards.push_back(&tuned);
      }
    }
  }

  DescribedGpu tuned{kTunedCard.architecture, kTunedCard.multiprocessors, kTunedCard.name};
  std::vector<CardFamily> all;
};

}  // namespace

Backend& described_gpu(int architecture, int multiprocessors) {
  auto& described = immortal<DescribedGpus>();
  const std::lock_guard lock(described.mutex);
  return described.gpus.try_emplace({architecture, multiprocessors}, architecture, multiprocessors, "").first->second;
}

const std::vector<CardFamily>& card_families() { return immortal<CardFamilies>().all; }

}  // namespace tegula::detail
