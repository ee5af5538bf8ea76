// Compiles for a GPU with NVRTC, which is opened only when something has to be compiled.
#include <dlfcn.h>
#include <link.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <mutex>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/settings.hpp"
#include "compile/compilers.hpp"
#include "cuda/driver.hpp"
#include "cuda/precompiled.hpp"
#include "text/language.hpp"

// clang-format off
#define TG_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) \
  X(nvrtcGetProgramLog) X(nvrtcGetPTXSize) X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on

namespace tegula::detail {
namespace {

constexpr std::array kLibraryNames = {"libnvrtc.so.13", "libnvrtc.so.12"};
constexpr int kOldestNvrtc = 12040;
constexpr int kOldestArchitecture = 80;

// NVRTC has no standard library. These are the two headers of it that a kernel may include.
constexpr std::array<Header, 2> kStandardHeaders = {{
    {"cstdint",
     "#pragma once\n#include <tegula/dsl/numbers.hpp>\nusing intptr_t = long; using uintptr_t = unsigned long;\n"
     "namespace std { using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::uint8_t;\n"
     "using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t; }\n"
     "#define INT8_MAX 127\n#define INT16_MAX 32767\n#define INT32_MAX 2147483647\n"
     "#define INT64_MAX 9223372036854775807L\n#define INT8_MIN (-128)\n#define INT16_MIN (-32768)\n"
     "#define INT32_MIN (-INT32_MAX - 1)\n#define INT64_MIN (-INT64_MAX - 1)\n#define UINT8_MAX 255\n"
     "#define UINT16_MAX 65535\n#define UINT32_MAX 4294967295U\n#define UINT64_MAX 18446744073709551615UL\n"
     "#define SIZE_MAX UINT64_MAX\n#define INT32_C(n) n\n#define UINT32_C(n) n##U\n#define INT64_C(n) n##L\n"
     "#define UINT64_C(n) n##UL\n"},
    {"cstddef",
     "#pragma once\nusing size_t = unsigned long; using ptrdiff_t = long;\n"
     "namespace std { using ::size_t; using ::ptrdiff_t; using nullptr_t = decltype(nullptr);\n"
     "enum class byte : unsigned char {}; }\n"},
}};

std::vector<std::string> library_folders() {
  std::vector<std::string> folders;
  const std::string search_path = environment("LD_LIBRARY_PATH");
  for (const std::string_view folder : split_text(search_path, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  for (const std::string& root : {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string(TEGULA_CUDA_ROOT),
                                  std::string("/usr/local/cuda")}) {
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
  }
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"});
  return folders;
}

std::string library_path() {
  if (std::string named = path_setting("TEGULA_NVRTC"); !named.empty()) {
    if (is_file(named)) return named;
    fail(ErrorKind::Unavailable, "NVRTC is not at {}. Set TEGULA_NVRTC to the path of libnvrtc.so, or unset it.",
         named);
  }
  for (const std::string& folder : library_folders()) {
    for (const char* name : kLibraryNames) {
      if (std::string path = text_of("{}/{}", folder, name); is_file(path)) return path;
    }
  }
  // Last, because the loader tells where a library is only by loading it.
  for (const char* name : kLibraryNames) {
    void* const library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
    link_map* map = nullptr;
    if (library != nullptr && ::dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) return map->l_name;
  }
  fail(ErrorKind::Unavailable,
       "NVRTC was not found.\nInstall the CUDA Toolkit, or set TEGULA_NVRTC to the path of libnvrtc.so.");
}

struct Nvrtc {
  explicit Nvrtc(const std::string& file = library_path()) : path(real_path(file)) {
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

  [[noreturn]] void refuse(const std::string& reason) const {
    fail(ErrorKind::Unavailable, "cannot use {} as NVRTC: {}.\nSet TEGULA_NVRTC to libnvrtc.so of CUDA {} or later.",
         path, reason, version_text(kOldestNvrtc));
  }

  void check(nvrtcResult status) const {
    if (status == NVRTC_SUCCESS) return;
    fail(status == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorKind::OutOfMemory : ErrorKind::Unavailable,
         "NVRTC ({}) failed: {}.", path, nvrtcGetErrorString(status));
  }

  std::string path;
  int version = 0;
  std::vector<int> architectures;
  nvrtcResult (*header_status)(nvrtcProgram) = nullptr;                // Since 12.8.
#define TG_MEMBER(function) decltype(&::function) function = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TG_NVRTC_FUNCTIONS(TG_MEMBER)
#undef TG_MEMBER
};

std::atomic<const Nvrtc*> loaded = nullptr;

const Nvrtc& nvrtc() {
  if (loaded != nullptr && exiting()) {
    fail(ErrorKind::Unavailable, "NVRTC cannot compile once the process has begun to exit. Warm the kernel earlier.");
  }
  return *(loaded = &immortal<Nvrtc>());
}

// Most of a compile holds one of NVRTC's global locks, so one library runs only about three at once. A copy of its
// file has locks of its own: it is loaded when every library so far is that busy, and stays, at about 100 MiB.
class Lease {
 public:
  explicit Lease(const Nvrtc& original) : library_(&original) {
    for (int i = 0; i < kSlots * kCompilesALibrary; ++i) {
      if (taken()[i].exchange(true)) continue;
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
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (seat_ >= 0) taken()[seat_] = false;
  }

  [[nodiscard]] const Nvrtc& library() const { return *library_; }

 private:
  static constexpr int kSlots = 4;
  static constexpr int kCompilesALibrary = 4;
  using Seats = std::array<std::atomic<bool>, kSlots * kCompilesALibrary>;

  static Seats& taken() {
    static Seats seats;
    return seats;
  }

  // Null where there is no room for it, or files there may not be executed.
  static const Nvrtc* load_copy(const Nvrtc& original) {
    try {
      const TemporaryFolder folder;
      const std::string file = folder.path() + "/libnvrtc.so";
      std::filesystem::copy_file(original.path, file);
      return new Nvrtc(file);
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  const Nvrtc* library_;
  int seat_ = -1;
};

// A card that NVRTC does not know gets PTX of the newest architecture before it, for the driver to compile.
std::string choose_architecture(const Nvrtc& library, Build& build) {
  const int wanted = build.target.architecture;
  int known = 0;
  for (const int each : library.architectures) known = each <= wanted ? std::max(known, each) : known;
  if (known < kOldestArchitecture) {
    fail(ErrorKind::Unavailable, "cannot compile for sm_{}: Tegula needs sm_{} or later. Use a newer GPU, or the CPU.",
         wanted, kOldestArchitecture);
  }
  if (known == wanted && !build.target.ptx_only) return text_of("sm_{}{}", wanted, wanted == 90 ? "a" : "");
  build.target.architecture = known == 90 ? 80 : known;  // To the language, 90 means sm_90a, which has no PTX form.
  return text_of("compute_{}", known);
}

std::vector<std::string> flags(const Nvrtc& library, const Build& build, const std::string& architecture) {
  std::vector<std::string> words = {
      "-arch=" + architecture,      "-std=c++20", "-default-device", "--minimal", "--no-source-include",
      "--modify-stack-limit=false", "-Xptxas=-v"};
  // Its own cache would call cuInit, and lose ptxas's log.
  if (library.version >= 12090) words.emplace_back("--no-cache");
  if (build.instance.options.fast_math) words.emplace_back("--use_fast_math");
  if (build.line_info) words.emplace_back("-lineinfo");
  return words;
}

class Program {
 public:
  Program(const Nvrtc& library, const std::string& source) : library_(library) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const std::span<const Header> headers : {language_headers(), std::span<const Header>(kStandardHeaders)}) {
      for (const Header& header : headers) {
        names.push_back(header.name);
        texts.push_back(header.text);
      }
    }
    library.check(library.nvrtcCreateProgram(&program_, source.c_str(), "tegula/generated",
                                             static_cast<int>(names.size()), texts.data(), names.data()));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { library_.nvrtcDestroyProgram(&program_); }

  [[nodiscard]] bool made_header() const { return library_.header_status(program_) == NVRTC_SUCCESS; }

  bool compile(const std::vector<std::string>& words, Code& code) {
    std::vector<const char*> options;
    options.reserve(words.size());
    for (const std::string& word : words) options.push_back(word.c_str());
    const nvrtcResult status = library_.nvrtcCompileProgram(program_, static_cast<int>(options.size()), options.data());
    if (status != NVRTC_ERROR_COMPILATION) library_.check(status);
    code.log = log();
    if (status != NVRTC_SUCCESS) return false;
    code.ptx = ptx();
    code.binary = binary();
    return true;
  }

 private:
  [[nodiscard]] std::string binary() const { return fetch(library_.nvrtcGetCUBINSize, library_.nvrtcGetCUBIN); }
  [[nodiscard]] std::string ptx() const { return text(fetch(library_.nvrtcGetPTXSize, library_.nvrtcGetPTX)); }
  [[nodiscard]] std::string log() const {
    return text(fetch(library_.nvrtcGetProgramLogSize, library_.nvrtcGetProgramLog));
  }

  static std::string text(const std::string& terminated) { return terminated.substr(0, terminated.find('\0')); }

  std::string fetch(decltype(&nvrtcGetPTXSize) get_size, decltype(&nvrtcGetPTX) get) const {
    std::size_t size = 0;
    library_.check(get_size(program_, &size));
    std::string bytes(size, '\0');
    if (size != 0) library_.check(get(program_, bytes.data()));
    return bytes;
  }

  const Nvrtc& library_;
  nvrtcProgram program_ = nullptr;
};

bool compile_with_header(const Nvrtc& library, std::vector<std::string> words, Code& code) {
  if (library.header_status == nullptr) return false;
  PrecompiledHeader header(code.source, words);
  if (header.flag().empty()) return false;
  // The warning is about each #line, although those come after the header's end.
  words.insert(words.end(), {header.flag(), "--pch-messages=false", "-diag-suppress=20283"});
  Program program(library, code.source);
  if (!program.compile(words, code)) return false;
  if (program.made_header()) header.keep();
  return true;
}

}  // namespace

std::string gpu_compiler_identity() {
  const Nvrtc* const library = loaded;
  return file_identity(library != nullptr ? library->path : library_path());
}

bool compile_for_gpu(const Build& build, Code& code) {
  const Nvrtc& library = nvrtc();
  Build possible = build;
  code.architecture = choose_architecture(library, possible);
  code.source = generate_source(possible);
  const std::vector<std::string> words = flags(library, build, code.architecture);
  const Lease lease(library);
  // Precompiled headers belong to the original.
  if (&lease.library() != &library) return Program(lease.library(), code.source).compile(words, code);
  // A failure is repeated without the header, in case that was its cause.
  return compile_with_header(library, words, code) || Program(library, code.source).compile(words, code);
}

void describe_cuda_tools(Toolchain& tools) {
  tools.driver_problem = driver_problem();
  tools.driver_version = driver.version;
  try {
    const Nvrtc& library = nvrtc();
    tools.nvrtc_version = library.version;
    tools.nvrtc_path = library.path;
    tools.nvrtc_architectures = library.architectures;
  } catch (const Error& error) {
    tools.nvrtc_problem = error.what();
  }
}

}  // namespace tegula::detail
