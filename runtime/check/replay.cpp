#include "check/replay.hpp"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <tegula/visit_element.hpp>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/settings.hpp"
#include "text/text.hpp"

namespace tegula::detail {
namespace {

std::string shell_word(const std::string& word) { return "'" + replaced(word, "'", "'\\''") + "'"; }

// NumPy has no bf16 or 8-bit floats, and `tegula run` takes float32 for them.
template <class T>
std::string npy_file(const std::vector<std::byte>& memory, int parts) {
  using Stored = std::conditional_t<NarrowFloat<T> && !std::is_same_v<T, f16>, float, T>;
  const char kind = parts == 2                ? 'c'
                    : std::is_same_v<T, bool> ? 'b'
                    : Floating<T>             ? 'f'
                    : std::is_signed_v<T>     ? 'i'
                                              : 'u';
  const std::size_t count = memory.size() / sizeof(T);
  constexpr std::size_t kHeaderBytes = 118;  // With the 10 before it, a multiple of 64.
  std::string header = text_of("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({},), }}",
                               sizeof(Stored) == 1 ? '|' : '<', kind, parts * sizeof(Stored), count / parts);
  header.resize(kHeaderBytes - 1, ' ');
  std::string file = std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(kHeaderBytes) + '\0' + header + '\n';
  if constexpr (std::is_same_v<Stored, T>) {
    file.append(reinterpret_cast<const char*>(memory.data()), count * sizeof(T));
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      T narrow;
      std::memcpy(&narrow, &memory[i * sizeof(T)], sizeof narrow);
      const float wide = narrow;
      file.append(reinterpret_cast<const char*>(&wide), sizeof wide);
    }
  }
  return file;
}

std::string number_text(const Parameter& parameter, const ArgumentValue& value) {
  if (value.kind == ArgumentKind::Real) return text_of("{}", value.real);
  if (value.kind == ArgumentKind::Complex) return text_of("{}{:+}i", value.real, value.imaginary);
  if (parameter.element == ElementType::Boolean && value.kind != ArgumentKind::Bytes) {
    return value.integer != 0 ? "true" : "false";
  }
  if (value.kind == ArgumentKind::Signed) return text_of("{}", static_cast<std::int64_t>(value.integer));
  if (value.kind == ArgumentKind::Unsigned) return text_of("{}", value.integer);
  return visit_element(parameter.element, [&]<class T>(T enumerator) {
    std::memcpy(&enumerator, value.region.address, sizeof enumerator);
    return text_of("{}", +enumerator);
  });
}

std::string why_unsavable(const Parameter& parameter, const ArgumentValue& value) {
  if (parameter.kind == ParameterKind::Number) return "";
  if (parameter.kind == ParameterKind::Tensor) return text_of("`{}` is a tensor", parameter.name);
  if (parameter.element == ElementType::Other) return text_of("`{}` is not made of numbers", parameter.name);
  return value.region.bytes == kUnknownSize ? text_of("`{}` is a raw pointer of unknown size", parameter.name) : "";
}

constexpr std::string_view kShellScript =
    R"sh(# Repeats a failed launch on the CPU. Set DEBUGGER to nothing to leave gdb out.
saved=$(cd "$(dirname "$0")" && pwd)
cd {} 2>/dev/null  # where the names of the kernel's files start from
exec ${{DEBUGGER-gdb -q -x "$saved/stop.gdb" --args}} "${{TEGULA:-tegula}}" run {}
)sh";

// Stops at the fault, and climbs out of the library's frames.
constexpr std::string_view kDebuggerScript = R"(set breakpoint pending on
break tegula_check_failed
run
python
frame = gdb.newest_frame()
while frame.older() and (not frame.find_sal().symtab or "tegula/dsl/" in frame.find_sal().symtab.filename):
    frame = frame.older()
frame.select()
end
frame
)";

}  // namespace

Replay::Replay(const LaunchToCheck& launch) : launch_(launch), folder_(path_setting("TEGULA_CHECK_SAVE")) {
  if (folder_.empty()) return;
  for (std::size_t i = 0; i < launch.arguments.size() && obstacle_.empty(); ++i) {
    const Parameter& parameter = launch.function.parameters[i];
    const ArgumentValue& value = launch.arguments[i].value();
    obstacle_ = why_unsavable(parameter, value);
    const bool has_memory = obstacle_.empty() && parameter.kind == ParameterKind::Pointer;
    contents_.push_back(launch.stream.download(Span<std::byte>(has_memory ? value.region : Region{})));
  }
}

std::string Replay::save() const {
  if (folder_.empty()) return "";
  if (!obstacle_.empty()) return text_of("\nThe launch was not saved, because {}.", obstacle_);
  try {
    return text_of("\nTo stop at this line in gdb, run: sh {}", shell_word(write_files()));
  } catch (const Error& error) {
    return text_of("\nThe launch was not saved: {}", error.what());
  }
}

std::string Replay::write_files() const {
  static std::atomic<int> saved = 0;
  const Instance& instance = launch_.instance;
  const std::string& name = instance.declaration.name;
  const std::string folder = text_of("{}/{}-{}-{}", folder_, name.substr(name.rfind(':') + 1), ::getpid(), ++saved);
  make_folders(folder);
  write_file(folder + "/kernel.tg.hpp", instance.text->text);
  write_file(folder + "/stop.gdb", kDebuggerScript);

  std::vector<std::string> words = {"\"$saved/kernel.tg.hpp\"", shell_word(name), "--device cpu --check --debug",
                                    text_of("--grid {},{},{}", launch_.grid[0], launch_.grid[1], launch_.grid[2])};
  for (const TemplateArgument& argument : instance.given_arguments) {
    words.push_back("-D " + shell_word(argument.name + "=" + argument.value));
  }
  for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
    const Parameter& parameter = launch_.function.parameters[i];
    const bool is_array = parameter.kind == ParameterKind::Pointer;
    const std::string value = is_array ? parameter.name + ".npy" : number_text(parameter, launch_.arguments[i].value());
    if (is_array) {
      write_file(folder + "/" + value, visit_element(parameter.element, [&]<class T>(T) {
                   return npy_file<T>(contents_[i], is_complex(parameter.element) ? 2 : 1);
                 }));
    }
    words.push_back(parameter.name + (is_array ? "=\"$saved\"/" : "=") + shell_word(value));
  }
  write_file(folder + "/replay.sh", text_of(kShellScript, shell_word(real_path(".")), joined(words, " \\\n  ")));
  return folder + "/replay.sh";
}

}  // namespace tegula::detail
