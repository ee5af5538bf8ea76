// Compiles for a GPU with NVRTC.
#include <algorithm>
#include <tegula/dsl/config.hpp>

#include "base/format.hpp"
#include "compile/compilers.hpp"
#include "compile/join.hpp"
#include "compile/standard_headers.hpp"
#include "compile/trace_headers.hpp"
#include "cuda/nvrtc_library.hpp"
#include "cuda/precompiled.hpp"

namespace tegula::detail {
namespace {

// A card that NVRTC does not know gets PTX of the newest architecture before it, for the driver to compile.
std::string choose_architecture(const Nvrtc& library, Build& build) {
  const int wanted = build.target.architecture;
  int known = 0;
  for (const int each : library.architectures) known = each <= wanted ? std::max(known, each) : known;
  if (known < kOldestArchitecture) {
    fail(ErrorKind::Unavailable, "cannot compile for sm_{}: Tegula needs sm_{} or later. Use a newer GPU, or the CPU.",
         wanted, kOldestArchitecture);
  }
  if (known == wanted && !build.target.ptx_only) {
    return build.stage != Stage::kWhole ? text_of("compute_{}", wanted)
                                        : text_of("sm_{}{}", wanted, wanted == 90 ? "a" : "");
  }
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
  if (build.is_hasty && library.version >= 12090) words.emplace_back("-Ofc=mid");
  if (build.line_info && build.stage != Stage::kTrace) words.emplace_back("-lineinfo");
  return words;
}

class Program {
 public:
  Program(const Nvrtc& library, const std::string& source, Stage stage) : library_(library) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const std::span<const Header> headers :
         {stage == Stage::kTrace ? trace_headers() : language_headers(), standard_headers()}) {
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

bool compile_with_header(const Nvrtc& library, std::vector<std::string> words, Stage stage, Code& code) {
  if (library.header_status == nullptr) return false;
  PrecompiledHeader header(code.source, words);
  if (header.flag().empty()) return false;
  // The warning is about each #line, although those come after the header's end.
  words.insert(words.end(), {header.flag(), "--pch-messages=false", "-diag-suppress=20283"});
  Program program(library, code.source, stage);
  if (!program.compile(words, code)) return false;
  if (program.made_header()) header.keep();
  return true;
}

}  // namespace

bool compile_for_gpu(const Build& build, Code& code) {
  const Nvrtc& library = nvrtc();
  Build possible = build;
  code.architecture = choose_architecture(library, possible);
  code.source = generate_source(possible);
  const std::vector<std::string> words = flags(library, build, code.architecture);
  const Lease lease(library);
  // Precompiled headers belong to the original.
  if (&lease.library() != &library) return Program(lease.library(), code.source, build.stage).compile(words, code);
  if (compile_with_header(library, words, build.stage, code)) return true;
  // A failure is repeated without the header, in case that was its cause.
  return code.log.find(TG_NEEDS_TRACE) == kAbsent && Program(library, code.source, build.stage).compile(words, code);
}

bool can_trade_registers(const Build& build) {
  constexpr int kFirstWithFamilies = 12090;
  const Target& target = build.target;
  if (target.architecture <= 90) return build.is_for_hopper();
  return !build.instance.options.portable && !target.ptx_only && nvrtc().version >= kFirstWithFamilies &&
         std::ranges::count(nvrtc().architectures, target.architecture) != 0;
}

bool assemble_for_gpu(const Build& build, Code& code) {
  const Nvrtc& library = nvrtc();
  Build possible = build;
  code.architecture = choose_architecture(library, possible);
  if (!code.architecture.starts_with("sm_")) return true;  // The driver will assemble it.
  // Code for Blackwell's family "f" runs on the same cards as its plain code does.
  if (build.target.architecture > 90 && code.ptx.find("\tsetmaxnreg.") != kAbsent) code.architecture += 'f';
  code.ptx = replaced(code.ptx, text_of(".target sm_{}\n", build.target.architecture),
                      text_of(".target {}\n", code.architecture));
  possible.line_info = false;  // The PTX has its own.
  std::vector<std::string> words = flags(library, possible, code.architecture);
  if (build.line_info) words.emplace_back("-Xptxas=--generate-line-info");
  if (build.is_frugal) words.emplace_back("-Xptxas=--register-usage-level=2");
  Code assembled;
  const Lease lease(library);
  const bool done = Program(lease.library(), assembly_source(code.ptx), Stage::kWhole).compile(words, assembled);
  code.log = std::move(assembled.log);
  code.binary = std::move(assembled.binary);
  return done;
}

}  // namespace tegula::detail
