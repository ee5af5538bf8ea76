#include "cuda/nvrtc_library.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <mutex>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "compile/compilers.hpp"
#include "cuda/driver.hpp"
#include "cuda/nvrtc_search.hpp"

namespace tegula::detail {
namespace {

constexpr int kSlots = 12;
constexpr int kCompilesALibrary = 2;

std::atomic<const Nvrtc*> loaded = nullptr;
std::array<std::atomic<bool>, kSlots * kCompilesALibrary> taken_seats;

// Null where there is no room for it, or files there may not be executed.
const Nvrtc* load_copy(const Nvrtc& original) {
  try {
    const TemporaryFolder folder;
    const std::string file = folder.path() + "/libnvrtc.so";
    std::filesystem::copy_file(original.path, file);
    return new Nvrtc(file);
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

Nvrtc::Nvrtc() : Nvrtc(choose_nvrtc().path) {}

Nvrtc::Nvrtc(const std::string& file) : path(real_path(file)) {
  // NVRTC opens this one by its bare name, which finds it only if it is already loaded or on the loader's path.
  for (const std::string& name : names_in(folder_of(path))) {
    if (name.starts_with("libnvrtc-builtins.so.")) ::dlopen((folder_of(path) + name).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  void* const library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse(::dlerror());
#define TG_BIND(function)                                                       \
  function = reinterpret_cast<decltype(function)>(::dlsym(library, #function)); \
  if ((function) == nullptr) refuse("it has no " #function);
  TG_NVRTC_FUNCTIONS(TG_BIND)
#undef TG_BIND
  header_status = reinterpret_cast<decltype(header_status)>(::dlsym(library, "nvrtcGetPCHCreateStatus"));
  join_compiles_at_exit();
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  version = 1000 * major + 10 * minor;
  if (version < kOldestNvrtc) refuse("its version is " + version_text(version));
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count));
  architectures.resize(static_cast<std::size_t>(count));
  check(nvrtcGetSupportedArchs(architectures.data()));
}

void Nvrtc::refuse(const std::string& reason) const {
  fail(ErrorKind::Unavailable, "cannot use {} as NVRTC: {}.\nSet TEGULA_NVRTC to libnvrtc.so of CUDA {} or later.",
       path, reason, version_text(kOldestNvrtc));
}

void Nvrtc::check(nvrtcResult status) const {
  if (status == NVRTC_SUCCESS) return;
  fail(status == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorKind::OutOfMemory : ErrorKind::Unavailable, "NVRTC ({}) failed: {}.",
       path, nvrtcGetErrorString(status));
}

const Nvrtc& nvrtc() {
  if (loaded != nullptr && exiting()) {
    fail(ErrorKind::Unavailable, "NVRTC cannot compile once the process has begun to exit. Warm the kernel earlier.");
  }
  return *(loaded = &immortal<Nvrtc>());
}

Lease::Lease(const Nvrtc& original) : library_(&original) {
  for (int i = 0; i < kSlots * kCompilesALibrary; ++i) {
    if (taken_seats[i].exchange(true)) continue;
    seat_ = i;
    break;
  }
  if (seat_ < kCompilesALibrary) return;
  static std::array<std::once_flag, kSlots> once;
  static std::array<const Nvrtc*, kSlots> copies;
  const int slot = seat_ / kCompilesALibrary;
  std::call_once(once[slot], [&] { copies[slot] = load_copy(original); });
  if (copies[slot] != nullptr) library_ = copies[slot];
}

Lease::~Lease() {
  if (seat_ >= 0) taken_seats[seat_] = false;
}

std::string gpu_compiler_identity() {
  const Nvrtc* const library = loaded;
  return file_identity(library != nullptr ? library->path : choose_nvrtc().path);
}

bool has_gpu_compiler() {
  try {
    nvrtc();
    return true;
  } catch (const Error&) {
    return false;
  }
}

void describe_cuda_tools(Toolchain& tools) {
  tools.driver_problem = driver_problem();
  tools.driver_version = driver.version;
  try {
    const Nvrtc& library = nvrtc();
    tools.nvrtc_version = library.version;
    tools.nvrtc_path = library.path;
    tools.nvrtc_reason = choose_nvrtc().reason;
    tools.nvrtc_architectures = library.architectures;
  } catch (const Error& error) {
    tools.nvrtc_problem = error.what();
  }
}

}  // namespace tegula::detail
