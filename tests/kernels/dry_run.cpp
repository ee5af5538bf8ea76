#include "kernels/dry_run.hpp"

#include <algorithm>
#include <cstdlib>

#include "compile/multiprocessor.hpp"
#include "device/described.hpp"
#include "device/idle_queue.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

class DryQueue final : public detail::IdleQueue {
 public:
  using IdleQueue::IdleQueue;

  void launch(const detail::Function& function, detail::Extents /*grid*/, void** /*arguments*/) override {
    function.pinned = true;
    run.launches.push_back({function.name, static_cast<const Code*>(function.handle)});
  }
  std::shared_ptr<detail::Allocation> allocate(std::size_t bytes, detail::MemoryKind kind) override {
    if (kind == detail::MemoryKind::Scratch) run.scratch_bytes += bytes;
    return IdleQueue::allocate(bytes, kind);
  }

  DryRun run;
};

int number_after(const std::string& text, const std::string& word) {
  const auto at = text.find(word);
  return at == std::string::npos ? 0 : std::atoi(&text[at + word.size()]);
}

// Hopper, and the others in turn: all of them for every call would take CI too long.
std::vector<int> next_architectures() {
  static const std::vector<int> known = toolchain().nvrtc_architectures;
  static std::size_t turn = 0;
  std::vector<int> chosen = {86, 80, 120, 100, 89};
  std::erase_if(chosen, [](int architecture) { return std::ranges::count(known, architecture) == 0; });
  if (!tests_every_card()) chosen = {chosen[turn++ % chosen.size()]};
  chosen.push_back(90);
  return chosen;
}

}  // namespace

bool tests_every_card() { return std::getenv("TEGULA_TEST_EVERY_CARD") != nullptr; }

int DryLaunch::widest(const std::string& access) const {
  const std::string marker = "// tg." + access + " ";
  int bytes = 0;
  for (auto at = code->ptx.find(marker); at != std::string::npos; at = code->ptx.find(marker, at + 1)) {
    bytes = std::max(bytes, std::atoi(&code->ptx[at + marker.size()]));
  }
  return bytes;
}

DryRun dry_run(int architecture, const std::function<void(const Stream&)>& work) {
  const auto queue = std::make_shared<DryQueue>(detail::described_gpu(architecture, 128));
  work(Stream(queue));
  return queue->run;
}

std::vector<DryRun> check_fits(const std::function<void(const Stream&)>& work) {
  std::vector<DryRun> runs;
  for (const int architecture : has_nvrtc() ? next_architectures() : std::vector<int>()) {
    CAPTURE(architecture);
    const detail::Multiprocessor& limits = *detail::multiprocessor_of(architecture);
    const DryRun& run = runs.emplace_back(dry_run(architecture, work));
    REQUIRE(!run.launches.empty());
    for (const DryLaunch& launch : run.launches) {
      CAPTURE(launch.name);
      const Code& code = *launch.code;
      CHECK(code.stack_bytes == 0);
      CHECK(code.static_shared_bytes + code.dynamic_shared_bytes <= (limits.shared_kib - 1) << 10);
      CHECK(number_after(code.ptx, ".minnctapersm ") * code.threads <= 32 * limits.warps);
    }
  }
  return runs;
}

void check_code(int load_bytes, int store_bytes, const std::function<void(const Stream&)>& work) {
  for (const DryRun& run : check_fits(work)) {
    const DryLaunch& first = run.launches.front();
    INFO(first.name << " for " << first.code->architecture);
    CHECK(first.widest("load") >= load_bytes);
    CHECK(first.widest("store") >= store_bytes);
  }
}

}  // namespace tegula::test
