#include "bundle/installed.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/settings.hpp"
#include "compile/compilers.hpp"
#include "compile/multiprocessor.hpp"

namespace tegula::detail {
namespace {

struct Installed {
  std::mutex mutex;
  std::vector<std::pair<std::string, std::string_view>> unread;
  std::string unread_file = path_setting("TEGULA_BUNDLE");
  std::vector<std::shared_ptr<const BundleContents>> bundles;
};

std::vector<std::shared_ptr<const BundleContents>> installed_bundles() {
  auto& installed = immortal<Installed>();
  const std::lock_guard lock(installed.mutex);
  for (; !installed.unread.empty(); installed.unread.pop_back()) {
    installed.bundles.push_back(read_bundle(installed.unread.back().second, installed.unread.back().first));
  }
  if (const std::string& path = installed.unread_file; !path.empty()) {
    installed.bundles.push_back(read_bundle(read_file(path, kBundleLimit), path));
    installed.unread_file.clear();
  }
  return installed.bundles;
}

// 0 if the code does not run on the device. Machine code beats PTX, and a nearer architecture a farther.
int suitability(const BundleEntry& entry, Target device) {
  if (entry.target.kind != device.kind) return 0;
  if (device.kind == TargetKind::Cpu) return entry.processor == processor_features() ? 1 : 0;
  const int architecture = entry.target.architecture;
  if (architecture > device.architecture) return 0;
  // Rings are sized for the card that they were compiled for, and another of its family may have less memory.
  const Multiprocessor* const card = multiprocessor_of(device.architecture);
  const bool overflows =
      card != nullptr && entry.code.dynamic_shared_bytes > (card->shared_kib - 1) * std::size_t{1024};
  if (overflows && !entry.code.plan.rings.empty()) return 0;
  if (entry.code.binary.empty()) return architecture;
  const bool same_family = architecture / 10 == device.architecture / 10 && !entry.code.architecture.ends_with('a');
  return architecture == device.architecture || same_family ? 10'000 + architecture : 0;
}

bool serves(const BundleEntry& entry, const Facts& launch) {
  Facts assumed = entry.facts;
  assumed.overlaps = entry.code.plan.rings.empty();
  return assumed.covers(launch);
}

}  // namespace

void install_bundle(std::shared_ptr<const BundleContents> bundle) {
  auto& installed = immortal<Installed>();
  const std::lock_guard lock(installed.mutex);
  if (std::ranges::count(installed.bundles, bundle) == 0) installed.bundles.push_back(std::move(bundle));
}

bool link_bundle(const char* name, const char* bytes, std::size_t size) {
  auto& installed = immortal<Installed>();
  const std::lock_guard lock(installed.mutex);
  installed.unread.emplace_back(name, std::string_view(bytes, size));
  return true;
}

std::shared_ptr<const BundleEntry> find_bundled(const Instance& instance, Target target, Facts facts) {
  const auto bundles = installed_bundles();
  if (bundles.empty()) return nullptr;
  const std::string identity = bundle_identity(instance);
  const auto rank = [&](const BundleEntry& entry) {
    return std::pair(suitability(entry, target), entry.facts.strength());
  };
  std::shared_ptr<const BundleEntry> best;
  const BundleContents* stale = nullptr;
  for (const auto& bundle : bundles) {
    // Between releases, checked mode's records may change, and so may the library's text through no fault of the user.
    const bool of_this_release = bundle->language == language_version();
    if (!of_this_release && instance.is_checked()) continue;
    for (const BundleEntry& entry : bundle->entries) {
      if ((entry.identity != identity && entry.numeric_identity != identity) || suitability(entry, target) == 0)
        continue;
      if (entry.text_digest != instance.text->digest) {
        if (of_this_release) stale = bundle.get();
      } else if (serves(entry, facts) && (!best || rank(entry) > rank(*best))) {
        best = {bundle, &entry};
      }
    }
  }
  if (best || stale == nullptr) return best;
  fail(ErrorKind::File, "the bundle {} is stale: its {} was compiled from other text. Build it again.", stale->name,
       instance.name);
}

}  // namespace tegula::detail
