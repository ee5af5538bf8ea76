// Compiles for the CPU with the system's C++ compiler.
#include <fcntl.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/settings.hpp"
#include "compile/compilers.hpp"
#include "cpu/command.hpp"
#include "text/language.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kModuleLimit = std::size_t{1} << 30;

// The whole file is slow on a large machine.
std::string first_processor() {
  const Descriptor file(::open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC));
  std::string text(8192, '\0');
  const ssize_t count = ::read(file.get(), text.data(), text.size());
  text.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
  return text.substr(0, text.find("\n\n"));
}

// What -march=native stands for.
std::string read_processor_features() {
  const std::string text = first_processor();
  std::string features;
  for (const std::string_view line : split_text(text, '\n')) {
    if (line.starts_with("flags") || line.starts_with("Features") || line.starts_with("model")) features += line;
  }
  return digest_of(features);
}

std::chrono::seconds time_limit() { return std::chrono::seconds(number_setting("TEGULA_CXX_TIMEOUT").value_or(300)); }

std::vector<std::string> flags(const Build& build, bool is_clang) {
  std::vector<std::string> words = {"-std=c++20",
                                    "-shared",
                                    "-fPIC",
                                    "-pipe",
                                    "-w",
                                    "-fdiagnostics-color=never",
                                    "-march=native",
                                    "-fno-math-errno",
                                    "-fno-trapping-math",
                                    "-fno-strict-aliasing",
                                    "-fvisibility=hidden",
                                    "-fno-rtti",
                                    "-nodefaultlibs"};
  // Without -fno-gnu-unique, one module reads another's `static constexpr` table of the same name.
  if (!is_clang) words.emplace_back("-fno-gnu-unique");
  // The handlers are in dsl/check/plain.hpp.
  const bool watches_numbers = build.instance.options.check && build.target.kind == TargetKind::Cpu;
  words.emplace_back(watches_numbers ? "-fsanitize=signed-integer-overflow,integer-divide-by-zero,float-cast-overflow"
                                     : "-fwrapv");
  if (watches_numbers && build.instance.text->words.contains("map")) {
    // A call at every access, and no shadow memory.
    words.insert(words.end(), {"-fsanitize=kernel-address", "-DTG_WATCHES_POINTERS"});
    for (const std::string none : {"instrumentation-with-call-threshold", "stack", "globals"}) {
      words.insert(words.end(), {is_clang ? "-mllvm" : "--param", text_of("{}asan-{}=0", is_clang ? "-" : "", none)});
    }
  }
  words.emplace_back(is_clang ? "-ferror-limit=10" : "-fmax-errors=10");
  words.emplace_back(build.instance.options.debug                 ? "-O0"
                     : build.target.kind == TargetKind::Simulator ? "-O1"
                     : watches_numbers                            ? "-O2"
                                                                  : "-O3");
  if (build.line_info) words.emplace_back("-g");
  return words;
}

}  // namespace

std::string host_compiler_path() {
  if (const std::string named = path_setting("TEGULA_CXX"); !named.empty()) {
    std::string path = find_program(named);
    if (path.empty())
      fail(ErrorKind::Unavailable, "TEGULA_CXX names `{}`, which is not a program. Name g++ or clang++.", named);
    return path;
  }
  for (const char* name : {"g++", "c++", "clang++"}) {
    if (std::string path = find_program(name); !path.empty()) return path;
  }
  fail(ErrorKind::Unavailable,
       "no C++ compiler is on PATH, and the CPU device needs one.\nInstall g++ 12 or clang 14 or later, or set "
       "TEGULA_CXX.");
}

const std::string& processor_features() {
  static const std::string* const features = new std::string(read_processor_features());
  return *features;
}

std::string processor_name() {
  const std::string text = first_processor();
  for (const std::string_view line : split_text(text, '\n')) {
    if (line.starts_with("model name")) return text_of("CPU ({})", trimmed(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

std::string host_compiler_identity() { return file_identity(host_compiler_path()) + processor_features(); }

bool compile_for_host(const Build& build, Code& code) {
  code.architecture = build.target.name();
  code.source = generate_source(build);
  const TemporaryFolder folder;
  const Janitor janitor(folder.path());
  for (const Header& header : language_headers()) folder.write(header.name, header.text);
  const std::string module = folder.path() + "/module.so";

  const std::string compiler = host_compiler_path();
  std::vector<std::string> words = flags(build, (compiler + real_path(compiler)).find("clang") != std::string::npos);
  words.insert(words.begin(), compiler);
  // The roles define the same names differently, so neither may show the other more than its entry point.
  if (build.producer != nullptr)
    words.insert(words.end(), {"-fwhole-program", folder.write("producer.cpp", generate_source(*build.producer))});
  words.insert(words.end(), {"-I", folder.path(), text_of("-ffile-prefix-map={}/=", folder.path()),
                             folder.write("generated.cpp", code.source), "-o", module, "-lm", "-lc", "-lgcc"});
  const Outcome outcome = run_command(words, {"LC_ALL=C", "TMPDIR=" + folder.path()}, time_limit(), &janitor);
  code.log = replaced(outcome.output, folder.path() + "/", "");
  if (outcome.timed_out) {
    code.log = text_of("{} was stopped after {} s. Use smaller tiles, or raise TEGULA_CXX_TIMEOUT.", compiler,
                       time_limit().count());
  }
  if (outcome.failed || !is_file(module)) {
    if (code.log.empty()) code.log = compiler + " failed and said nothing. It may have run out of memory.";
    return false;
  }
  code.binary = read_file(module, kModuleLimit);
  return true;
}

}  // namespace tegula::detail
