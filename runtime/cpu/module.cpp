#include "cpu/module.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tegula::detail {
namespace {

// `dlopen` answers a path that it has seen with the old module, and descriptors are reused. So each load spells its
// path differently, with a serial number in binary. Another copy of Tegula in the process has its own count, so the
// loader is asked too. The process is named by number because a debugger opens it too.
std::string unique_path(int descriptor) {
  static std::atomic<unsigned> loads = 0;
  const std::string self = real_path("/proc/self");
  for (;;) {
    std::string path = self + "/fd/";
    for (unsigned serial = ++loads; serial != 0; serial /= 2) path += serial % 2 == 0 ? ".//" : "./";
    path += std::to_string(descriptor);
    void* const taken = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (taken == nullptr) return path;
    ::dlclose(taken);
  }
}

}  // namespace

// A private copy: a cache file that was cut short after the check would be a SIGBUS.
HostModule::HostModule(const Code& code, const std::string& name)
    : file_(::memfd_create("tegula", MFD_CLOEXEC)), library_(nullptr, ::dlclose) {
  if (file_.get() < 0 || !file_.write(code.binary))
    fail(ErrorKind::Launch, "cannot load {}: {}.", name, system_message());
  const std::string path = unique_path(file_.get());
  library_.reset(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (library_) entry_ = reinterpret_cast<HostEntry>(::dlsym(library_.get(), code.entry.c_str()));
  if (entry_ == nullptr) {
    const std::string reason = replaced(::dlerror(), path + ": ", "");
    fail(reason.starts_with("undefined symbol") ? ErrorKind::Compile : ErrorKind::Launch, "cannot load {}: {}.", name,
         shortened(reason, 1000));
  }
  if (code.binary.find(".debug_line") == std::string::npos) file_.close();  // Else a debugger may attach later.
}

}  // namespace tegula::detail
