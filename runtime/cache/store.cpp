#include "cache/store.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>
#include <tegula/cache.hpp>

#include "base/digest.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/settings.hpp"
#include "cache/disk.hpp"
#include "compile/build.hpp"
#include "compile/compilers.hpp"
#include "text/language.hpp"

namespace tegula {
namespace detail {
namespace {

// Raise it when the runtime generates or compiles source differently.
constexpr int kGeneratorVersion = 7;

std::atomic<bool> is_frozen = false;
std::atomic<std::size_t> compiled_count = 0;
std::atomic<std::size_t> cached_count = 0;

struct Slot {
  std::mutex mutex;
  std::shared_ptr<const Code> code;
};

// Devices keep what they have loaded, so this serves only a second device, or a look at the code. It can be small.
class RecentCode {
 public:
  std::shared_ptr<Slot> slot(const std::string& key) {
    const std::lock_guard lock(mutex_);
    auto& slot = slots_[key];
    if (!slot) slot = std::make_shared<Slot>();
    return slot;
  }

  void filled(const std::string& key, const Code& code) {
    const std::lock_guard lock(mutex_);
    order_.emplace_back(key, code.source.size() + code.ptx.size() + code.binary.size());
    for (bytes_ += order_.back().second; bytes_ > kLimit; order_.pop_front()) {
      slots_.erase(order_.front().first);
      bytes_ -= order_.front().second;
    }
  }

 private:
  static constexpr std::size_t kLimit = std::size_t{32} << 20;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Slot>> slots_;
  std::deque<std::pair<std::string, std::size_t>> order_;
  std::size_t bytes_ = 0;
};

[[noreturn]] void fail_frozen(const Instance& instance, Target target, Facts facts) {
  fail(ErrorKind::Frozen,
       "{} would have to be compiled, and Tegula is frozen.\nWarm the kernel before freeze(), or add it to a bundle.",
       describe_variant(instance, target, facts));
}

Code read_or_build(const Instance& instance, Target target, Facts facts, const std::string& key) {
  const auto start = std::chrono::steady_clock::now();
  std::string compiler;
  try {
    compiler = target.kind == TargetKind::Gpu ? gpu_compiler_identity() : host_compiler_identity();
  } catch (const Error& error) {
    if (is_frozen) fail_frozen(instance, target, facts);
    fail(error.kind(), "{} has to be compiled, but {}", describe_variant(instance, target, facts), error.what());
  }
  const std::string disk_key = digest_of(key + compiler);
  std::optional<Code> code = read_cached(disk_key);
  const bool cached = code.has_value();
  if (!cached) {
    if (is_frozen) fail_frozen(instance, target, facts);
    code = build_variant(instance, target, facts);
    write_cached(disk_key, *code);
  }
  ++(cached ? cached_count : compiled_count);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  log_variant(cached ? "cached" : "compiled",
              text_of("{} in {:.1f} ms", describe_variant(instance, target, facts), time.count()));
  return std::move(*code);
}

}  // namespace

std::string variant_key(const Instance& instance, Target target, Facts facts) {
  return digest_of(text_of("{} {} {} {} {} {} {} {}", TEGULA_VERSION, kGeneratorVersion, language_digest(),
                           instance.text->exact_digest, options_text(instance.options), target.name(), facts.key(),
                           instance.call));
}

std::shared_ptr<const Code> obtain_code(const Instance& instance, Target target, Facts facts) {
  claim_process();
  const std::string key = variant_key(instance, target, facts);
  const std::shared_ptr<Slot> slot = immortal<RecentCode>().slot(key);
  const std::lock_guard lock(slot->mutex);
  if (!slot->code) {
    slot->code = std::make_shared<Code>(read_or_build(instance, target, facts, key));
    immortal<RecentCode>().filled(key, *slot->code);
  }
  return slot->code;
}

void log_variant(std::string_view origin, const std::string& description) {
  if (flag_setting("TEGULA_LOG")) std::fputs(text_of("tegula: {} {}\n", origin, description).c_str(), stderr);
}

std::string describe_variant(const Instance& instance, Target target, Facts facts) {
  if (target.kind != TargetKind::Gpu) return text_of("{} for {}", instance.name, target.name());
  return text_of("{} for {} ({})", instance.name, target.name(),
                 facts.describe(instance.declaration.parameter_names, instance.categories));
}

}  // namespace detail

CompileCounts compile_counts() { return {detail::compiled_count, detail::cached_count}; }

void freeze(bool frozen) { detail::is_frozen = frozen; }

}  // namespace tegula
