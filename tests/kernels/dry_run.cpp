#include "kernels/dry_run.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <list>
#include <map>
#include <stdexcept>

#include "compile/multiprocessor.hpp"
#include "device/backend.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

using detail::Allocation;
using detail::MemoryKind;

class DryQueue final : public detail::Queue {
 public:
  using Queue::Queue;

  void launch(const detail::Function& function, detail::Extents /*grid*/, void** /*arguments*/) override {
    run.launches.push_back({function.name, static_cast<const Code*>(function.handle)});
  }
  std::shared_ptr<Allocation> allocate(std::size_t bytes, MemoryKind kind) override {
    if (kind == MemoryKind::Scratch) run.scratch_bytes += bytes;
    auto memory = std::make_shared<Allocation>(shared_from_this(), kind);
    memory->address = reinterpret_cast<void*>(next_address_);
    next_address_ += (bytes / kAlignment + 1) * kAlignment;
    return memory;
  }
  void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {}
  void copy_rows(const detail::RowCopy& /*rows*/) override {}
  void fill(void* /*to*/, std::size_t /*bytes*/, std::string_view /*pattern*/) override {}
  std::shared_ptr<detail::Marker> record() override { throw std::logic_error("a dry run has no events"); }
  void wait(detail::Marker& /*marker*/) override {}
  void sync() override {}
  bool done() override { return true; }
  bool capturing() override { return false; }

  DryRun run;

 private:
  static constexpr std::uintptr_t kAlignment = 256;

  void begin_capture() override { throw std::logic_error("a dry run has no graphs"); }
  std::shared_ptr<detail::Recording> end_capture() override { return nullptr; }

  std::uintptr_t next_address_ = kAlignment;
};

class DryGpu final : public detail::Backend {
 public:
  explicit DryGpu(int architecture) : Backend({detail::TargetKind::Gpu, architecture}, 0) {
    properties_.name = target.name();
    properties_.architecture = architecture;
    properties_.multiprocessors = 128;
    const detail::Multiprocessor& limits = *detail::multiprocessor_of(architecture);
    properties_.threads_per_multiprocessor = 32 * limits.warps;
    properties_.programs_per_multiprocessor = limits.programs;
    properties_.registers_per_multiprocessor = detail::kMultiprocessorRegisters;
    properties_.shared_bytes_per_multiprocessor = static_cast<std::size_t>(limits.shared_kib) << 10;
    properties_.shared_bytes_per_program = properties_.shared_bytes_per_multiprocessor - 1024;
  }

  const DeviceProperties& properties() override { return properties_; }
  std::shared_ptr<detail::Queue> make_queue() override { return std::make_shared<DryQueue>(*this); }

 private:
  void load(const Code& code, detail::Function& function) override { function.handle = &loaded_.emplace_back(code); }

  DeviceProperties properties_;
  std::list<Code> loaded_;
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
  static auto& gpus = *new std::map<int, DryGpu>;  // Kernels remember their devices for ever.
  const Stream stream(Device(gpus.try_emplace(architecture, architecture).first->second));
  work(stream);
  return static_cast<DryQueue&>(stream.queue()).run;
}

std::vector<DryRun> check_fits(std::size_t stack_bytes, const std::function<void(const Stream&)>& work) {
  std::vector<DryRun> runs;
  for (const int architecture : has_nvrtc() ? next_architectures() : std::vector<int>()) {
    CAPTURE(architecture);
    const detail::Multiprocessor& limits = *detail::multiprocessor_of(architecture);
    const DryRun& run = runs.emplace_back(dry_run(architecture, work));
    REQUIRE(!run.launches.empty());
    for (const DryLaunch& launch : run.launches) {
      CAPTURE(launch.name);
      const Code& code = *launch.code;
      CHECK(code.stack_bytes <= stack_bytes);
      CHECK(code.static_shared_bytes + code.dynamic_shared_bytes <= (limits.shared_kib - 1) << 10);
      CHECK(number_after(code.ptx, ".minnctapersm ") * code.threads <= 32 * limits.warps);
    }
  }
  return runs;
}

void check_code(int load_bytes, int store_bytes, const std::function<void(const Stream&)>& work) {
  for (const DryRun& run : check_fits(0, work)) {
    const DryLaunch& first = run.launches.front();
    INFO(first.name << " for " << first.code->architecture);
    CHECK(first.widest("load") >= load_bytes);
    CHECK(first.widest("store") >= store_bytes);
  }
}

}  // namespace tegula::test
