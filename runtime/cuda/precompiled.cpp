#include "cuda/precompiled.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "compile/generate.hpp"

namespace tegula::detail {
namespace {

constexpr const char* kFileName = "/language.pch";

struct Slot {
  std::string prefix;
  unsigned long last_use = 0;
  std::optional<Descriptor> file;  // It has no name, so that nothing is left behind however the process ends.
};

struct Headers {
  std::mutex mutex;
  std::array<Slot, 4> slots;  // Each holds about 10 MB.
  std::set<std::string> seen;
  unsigned long uses = 0;
};

}  // namespace

PrecompiledHeader::PrecompiledHeader(std::string_view source, const std::vector<std::string>& flags)
    : lock_(immortal<Headers>().mutex, std::try_to_lock) {
  if (!lock_) return;
  auto& headers = immortal<Headers>();
  source = source.substr(0, source.find(kEndOfHeaders));
  const std::string prefix = digest_of(joined(flags).append(source.substr(source.find('\n'))));
  auto* slot = std::ranges::find(headers.slots, prefix, &Slot::prefix);
  const bool exists = slot != headers.slots.end();
  // Making one costs time, so a prefix must show that it recurs. A process's first is taken on trust.
  if (!exists && headers.seen.insert(prefix).second && headers.seen.size() > 1) {
    lock_.unlock();
    return;
  }
  if (exists) {
    flag_ = text_of("--use-pch=/proc/self/fd/{}", slot->file->get());
  } else {
    slot = std::ranges::min_element(headers.slots, {}, &Slot::last_use);
    try {
      flag_ = text_of("--create-pch={}{}", folder_.emplace().path(), kFileName);
    } catch (const Error&) {  // With nowhere to write, the compile is only slower.
    }
    prefix_ = prefix;
  }
  slot->last_use = ++headers.uses;
  slot_ = static_cast<std::size_t>(slot - headers.slots.data());
}

void PrecompiledHeader::keep() {
  if (!folder_) return;
  Slot& slot = immortal<Headers>().slots.at(slot_);
  slot.file.emplace(::open((folder_->path() + kFileName).c_str(), O_RDONLY | O_CLOEXEC));
  slot.prefix = slot.file->get() >= 0 ? prefix_ : "";
}

}  // namespace tegula::detail
