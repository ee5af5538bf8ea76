#include "cuda/nvrtc_search.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/settings.hpp"
#include "cuda/driver.hpp"

namespace tegula::detail {
namespace {

constexpr const char* kLibraryPattern = "libnvrtc.so.[0-9][0-9]";

struct FoundLibrary {
  std::string path;
  int version;
  bool is_loaded;
};

// The folder's own name is taken literally.
std::vector<std::string> matches(std::string_view folder, const std::string& pattern) {
  std::string whole;
  for (const char c : folder) whole += {'\\', c};
  glob_t found{};
  ::glob((replaced(whole, "\\/", "/") + "/" + pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

// 12040 for "libnvrtc.so.12.4.127", and 12000 for "libnvrtc.so.12".
int version_in_name(std::string_view path) {
  path.remove_prefix(path.rfind(".so.") + 4);
  const long long major = take_number(path);
  path.remove_prefix(std::min<std::size_t>(1, path.size()));
  return static_cast<int>(1000 * std::clamp(major, 0LL, 99LL) + 10 * std::clamp(take_number(path), 0LL, 99LL));
}

// A wheel's library is named by its major version alone, but its builtins have the minor one too.
int version_of(const std::string& path) {
  const int named = version_in_name(path);
  if (path.find('.', path.rfind(".so.") + 4) != kAbsent) return named;
  int version = named;
  for (const std::string& builtins : matches(folder_of(path), text_of("libnvrtc-builtins.so.{}.*", named / 1000)))
    version = std::max(version, version_in_name(builtins));
  return version;
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const auto note = [](dl_phdr_info* library, std::size_t, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(note, &paths);
  return paths;
}

class LibrarySearch {
 public:
  LibrarySearch() {
    for (const std::string& path : loaded_libraries()) {
      if (path.find("/libnvrtc.so.") != kAbsent) add(path, true);
      // PyTorch has loaded others of NVIDIA's wheels.
      if (const auto at = path.rfind("/nvidia/"); at != kAbsent) look_in(path.substr(0, at), "nvidia/*/lib/");
    }
    for (const std::string& folder : listed_in("LD_LIBRARY_PATH")) look_in(folder, "");
    for (const std::string& toolkit :
         {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string(TEGULA_CUDA_ROOT)})
      look_in(toolkit, "lib*/");
    for (const std::string& folder : listed_in("PYTHONPATH")) look_in(folder, "nvidia/*/lib/");
    look_in(environment("CONDA_PREFIX"), "lib/");
    for (const std::string& prefix : {environment("VIRTUAL_ENV"), environment("CONDA_PREFIX"),
                                      environment("HOME") + "/.local", std::string("/usr/local"), std::string("/usr")})
      look_in(prefix, "lib*/python3*/*-packages/nvidia/*/lib/");
    for (const char* below : {"local/cuda*/lib*/", "lib/*-linux-gnu/", "lib64/"}) look_in("/usr", below);
  }

  // Last, because the loader tells where a library is only by loading it.
  void ask_the_loader() {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
      void* const library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
      link_map* map = nullptr;
      if (library != nullptr && ::dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) add(map->l_name, false);
    }
  }

  std::vector<FoundLibrary> libraries;

 private:
  static std::vector<std::string> listed_in(const char* variable) {
    const std::string list = environment(variable);
    const std::vector<std::string_view> folders = split_text(list, ':');
    return {folders.begin(), folders.end()};
  }

  void look_in(const std::string& folder, const std::string& below) {
    if (folder.empty()) return;
    for (const std::string& path : matches(folder, below + kLibraryPattern)) add(path, false);
  }

  void add(const std::string& path, bool is_loaded) {
    const std::string real = real_path(path);
    if (real.find(".so.") == kAbsent || std::ranges::count(libraries, real, &FoundLibrary::path) != 0) return;
    libraries.push_back({real, version_of(real), is_loaded});
  }
};

// A driver loads the machine code of any NVRTC of its own major version, or of an earlier one.
std::string why_unfit(const FoundLibrary& library, int driver_version) {
  if (library.version < kOldestNvrtc) return "older than " + version_text(kOldestNvrtc);
  if (driver_version == 0 || library.version / 1000 <= driver_version / 1000) return "";
  return "too new for this driver, which is for CUDA " + version_text(driver_version);
}

struct BestLibrary : NvrtcChoice {
  BestLibrary() {
    const int driver_version = installed_driver_version();
    const auto fits = [&](const FoundLibrary& library) { return why_unfit(library, driver_version).empty(); };
    LibrarySearch search;
    if (std::ranges::none_of(search.libraries, fits)) search.ask_the_loader();
    // The driver can also compile the PTX of one that is no newer than itself.
    const auto is_known = [&](const FoundLibrary& library) {
      return driver_version == 0 || library.version <= driver_version;
    };
    const auto best = std::ranges::max_element(search.libraries, {}, [&](const FoundLibrary& library) {
      return std::tuple(fits(library), library.is_loaded, is_known(library), library.version);
    });
    std::string unfit;
    for (const FoundLibrary& library : search.libraries) {
      if (fits(library)) continue;
      unfit +=
          text_of("\n{} at {} is {}.", version_text(library.version), library.path, why_unfit(library, driver_version));
    }
    if (best == search.libraries.end() || !fits(*best)) {
      const bool needs_12 = driver_version / 1000 == 12;
      fail(ErrorKind::Unavailable,
           "{}.{}\nInstall the CUDA Toolkit, run `pip install nvidia-cuda-nvrtc{}`, or set TEGULA_NVRTC to the path of "
           "libnvrtc.so.",
           unfit.empty() ? "NVRTC was not found" : "no NVRTC that was found will do", unfit, needs_12 ? "-cu12" : "");
    }
    path = best->path;
    reason = best->is_loaded       ? "The process had already loaded it."
             : driver_version == 0 ? "It is the newest that was found."
             : is_known(*best)     ? "It is the newest that is no newer than the driver."
                                   : "It is the newest whose machine code the driver can load.";
    reason += unfit;
  }
};

}  // namespace

NvrtcChoice choose_nvrtc() {
  const std::string named = path_setting("TEGULA_NVRTC");
  if (named.empty()) return immortal<BestLibrary>();
  if (is_file(named)) return {named, "TEGULA_NVRTC names it."};
  fail(ErrorKind::Unavailable, "NVRTC is not at {}. Set TEGULA_NVRTC to the path of libnvrtc.so, or unset it.", named);
}

}  // namespace tegula::detail
