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
// path differently, with a serial number in binary. The process is named by number because a debugger opens it too.
std::string unique_path(int descriptor) {
  static std::atomic<unsigned> loads = 0;
  const std::string self = real_path("/proc/self");
  std::string path = self + "/fd/";
  for (unsigned serial = ++loads; serial != 0; serial /= 2) path += serial % 2 == 0 ? ".//" : "./";
  return text_of("{}{}", path, descriptor);
}

}  // namespace

HostEntry load_host_module(const Code& code, const std::string& name) {
  // A private copy: a cache file that was cut short after the check would be a SIGBUS.
  Descriptor file(::memfd_create("tegula", MFD_CLOEXEC));
  if (file.get() < 0 || !file.write(code.binary))
    fail(ErrorKind::Launch, "cannot load {}: {}.", name, system_message());
  const std::string path = unique_path(file.get());
  void* const module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module != nullptr ? ::dlsym(module, code.entry.c_str()) : nullptr;
  if (entry == nullptr) {
    const std::string reason = replaced(::dlerror(), path + ": ", "");
    fail(reason.starts_with("undefined symbol") ? ErrorKind::Compile : ErrorKind::Launch, "cannot load {}: {}.", name,
         shortened(reason, 1000));
  }
  if (code.binary.find(".debug_line") != std::string::npos) file.release();  // For a debugger that attaches later.
  return reinterpret_cast<HostEntry>(entry);
}

}  // namespace tegula::detail
