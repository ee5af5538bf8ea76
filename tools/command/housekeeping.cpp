// The commands that run no kernel: info, cache and embed.
#include <algorithm>
#include <sstream>
#include <tegula/cache.hpp>
#include <tegula/error.hpp>
#include <tegula/source.hpp>

#include "command/commands.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::tools {
namespace {

double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

std::string cuda_version(int number) { return fmt::format("{}.{}", number / 1000, number % 1000 / 10); }

std::string line(std::string_view label, std::string value) {
  std::replace(value.begin(), value.end(), '\n', ' ');
  return fmt::format("{:14} {}\n", label, value);
}

std::string found_or(const std::string& problem, const std::string& value) {
  return problem.empty() ? value : "none: " + problem;
}

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string describe(const CacheInfo& cache) {
  return found_or(cache.problem, fmt::format("{} ({} {}, {:.1f} of {:.0f} MiB)", cache.folder, cache.entries,
                                             cache.entries == 1 ? "entry" : "entries", mebibytes(cache.bytes),
                                             mebibytes(cache.limit_bytes)));
}

Json to_json(const CacheInfo& cache) {
  return Json::object({{"folder", unless_empty(cache.folder)},
                       {"problem", unless_empty(cache.problem)},
                       {"entries", cache.entries},
                       {"bytes", cache.bytes},
                       {"limit_bytes", cache.limit_bytes}});
}

std::string describe(Device device) {
  const DeviceProperties& p = device.properties();
  const double gibibytes = mebibytes(p.memory_bytes) / 1024;
  if (!device.problem().empty()) return "unusable: " + device.problem();
  if (!device.is_cuda()) return fmt::format("{}, {} threads, {:.1f} GiB", p.name, p.multiprocessors, gibibytes);
  return fmt::format("{}, sm_{}, {} multiprocessors, {:.1f} GiB, {:.0f} MiB of L2, {} KiB of shared memory a program",
                     p.name, p.architecture, p.multiprocessors, gibibytes, mebibytes(p.l2_bytes),
                     p.shared_bytes_per_program >> 10);
}

Json to_json(Device device) {
  const DeviceProperties& p = device.properties();
  return Json::object({{"device", device.name()},
                       {"name", p.name},
                       {"problem", unless_empty(device.problem())},
                       {"architecture", p.architecture},
                       {"multiprocessors", p.multiprocessors},
                       {"memory_bytes", p.memory_bytes},
                       {"l2_bytes", p.l2_bytes},
                       {"shared_bytes_per_program", p.shared_bytes_per_program}});
}

}  // namespace

int info_command(const Request& request) {
  Results results(request.json);
  const Toolchain tools = toolchain();
  std::optional<Device> chosen;
  try {
    chosen = request.chosen_device();
  } catch (const Error& error) {
    // With a broken driver or an old card there is no default, and this is the command that tells why.
    const auto is_the_problem = [&](Device device) { return error.what() == device.problem(); };
    if (request.device || (error.what() != tools.driver_problem && std::ranges::none_of(Device::all(), is_the_problem)))
      throw;
  }
  const CacheInfo cache = cache_info();

  std::string text = line("tegula", tools.tegula_version);
  std::vector<Json> devices;
  for (const Device device : Device::all()) {
    text += line(device.name(), describe(device) + (device == chosen ? " (the default)" : ""));
    devices.push_back(to_json(device));
  }
  std::string architectures;
  for (const int architecture : tools.nvrtc_architectures) architectures += fmt::format(" sm_{}", architecture);
  const std::string driver = tools.driver_version > 0 ? cuda_version(tools.driver_version) : "";
  const std::string nvrtc = tools.nvrtc_version > 0 ? cuda_version(tools.nvrtc_version) : "";
  text += line("CUDA driver", found_or(tools.driver_problem, driver));
  text += line("NVRTC",
               found_or(tools.nvrtc_problem, fmt::format("{} at {}, for{}", nvrtc, tools.nvrtc_path, architectures)));
  std::istringstream reasons(tools.nvrtc_reason);
  for (std::string reason; std::getline(reasons, reason);) text += line("", reason);
  text += line("host compiler", found_or(tools.host_compiler_problem, tools.host_compiler));
  results.print(text + line("cache", describe(cache)));

  const auto tool = [](const char* field, const std::string& value, const std::string& problem) {
    return Json::object({{field, unless_empty(value)}, {"problem", unless_empty(problem)}});
  };
  results.save(Json::object({{"version", tools.tegula_version},
                             {"default_device", chosen ? Json(chosen->name()) : Json()},
                             {"devices", Json::array(devices)},
                             {"driver", tool("version", driver, tools.driver_problem)},
                             {"nvrtc", tool("version", nvrtc, tools.nvrtc_problem)},
                             {"nvrtc_reason", unless_empty(tools.nvrtc_reason)},
                             {"host_compiler", tool("command", tools.host_compiler, tools.host_compiler_problem)},
                             {"cache", to_json(cache)}}));
  return 0;
}

int cache_command(const Request& request) {
  const std::string action = request.words.empty() ? "info" : request.words[0];
  if (request.words.size() > 1 || (action != "info" && action != "path" && action != "clear")) {
    throw InputError("cache takes one of info, path and clear, not `{}`.", excerpt(request.words.back()));
  }
  Results results(request.json);
  if (action == "clear") tell(fmt::format("Entries removed: {}.", clear_cache()));
  const CacheInfo cache = cache_info();
  if (action == "path" && cache.folder.empty()) throw InputError("there is no cache: {}", cache.problem);
  results.print((action == "path" ? cache.folder : describe(cache)) + "\n");
  results.save(to_json(cache));
  return 0;
}

int embed_command(const Request& request) {
  OutputFile file(request.output.value_or("-"));
  std::optional<OutputFile> depfile;
  const std::string depfile_path = request.depfile.value_or(request.output.value_or("") + ".d");
  if (request.depfile && file.is_standard_output()) throw InputError("--depfile names the file made, so it needs -o.");
  if (request.depfile || file.is_replaceable()) depfile.emplace(depfile_path);
  if (depfile && depfile->replaces_the_same_as(file)) throw InputError("-o and --depfile name one file.");
  Embedding embedding = embed(request.words, request.include_folders);
  for (const std::string& input : embedding.files) {
    std::error_code ignored;
    if (request.output && std::filesystem::equivalent(input, *request.output, ignored)) {
      throw InputError("-o would overwrite the kernel file {}. Name a .cpp file.", input);
    }
    if (depfile && std::filesystem::equivalent(input, depfile_path, ignored)) {
      throw InputError("--depfile would overwrite the kernel file {}. Name a .d file.", input);
    }
  }
  file.stage(std::move(embedding.code));
  if (depfile) depfile->write(embedding.dependencies(*request.output));
  file.commit();
  return 0;
}

}  // namespace tegula::tools
