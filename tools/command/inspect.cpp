#include <unistd.h>

#include <deque>
#include <tegula/error.hpp>
#include <tegula/report.hpp>

#include "command/kernel_call.hpp"
#include "input/input_error.hpp"
#include "input/values.hpp"
#include "output/console.hpp"

namespace tegula::tools {
namespace {

Json to_json(const Finding& finding) {
  constexpr const char* kKinds[] = {"load", "store", "fallback", "conversion", "product", "barrier", "double"};
  return Json::object({{"kind", kKinds[static_cast<int>(finding.kind)]},
                       {"file", finding.file},
                       {"line", finding.line},
                       {"count", finding.count},
                       {"in_loop", finding.in_loop},
                       {"bytes", finding.bytes},
                       {"element_bytes", finding.element_bytes},
                       {"how", finding.how},
                       {"argument", finding.argument},
                       {"text", finding.text()}});
}

Json to_json(const Plan& plan) {
  constexpr const char* kOrigins[] = {"types", "guess", "trace"};
  std::vector<Json> accesses;
  for (const AccessPlan& access : plan.accesses) {
    accesses.push_back(Json::object({{"line", access.line},
                                     {"shape", Json::array({access.shape.begin(), access.shape.end()})},
                                     {"axis", std::ssize(access.shape) - 1 - access.axis},
                                     {"width", access.width},
                                     {"proved", access.tests == 0},
                                     {"runs_ahead", access.ring >= 0}}));
  }
  return Json::object({{"origin", kOrigins[static_cast<int>(plan.origin)]},
                       {"vector", plan.vector},
                       {"stages", plan.stages},
                       {"accesses", Json::array(accesses)},
                       {"reasons", Json::array({plan.reasons.begin(), plan.reasons.end()})}});
}

Json to_json(const Report& report) {
  std::vector<Json> findings;
  for (const Finding& finding : report.findings) findings.push_back(to_json(finding));
  std::vector<Json> warnings;
  for (const Warning& warning : report.warnings) {
    warnings.push_back(Json::object({{"message", warning.message}, {"advice", warning.advice}}));
  }
  Json occupancy;
  if (const std::optional<Occupancy>& held = report.occupancy) {
    occupancy = Json::object({{"programs", held->programs},
                              {"warps", held->warps},
                              {"most_warps", held->most_warps},
                              {"limit", held->limit}});
  }
  return Json::object({{"kernel", report.kernel},
                       {"architecture", report.architecture},
                       {"findings", Json::array(findings)},
                       {"plan", to_json(report.plan)},
                       {"warps", report.resources.warps},
                       {"registers", report.resources.registers},
                       {"spill_bytes", report.resources.spill_bytes},
                       {"stack_bytes", report.resources.stack_bytes},
                       {"shared_bytes", report.resources.shared_bytes},
                       {"occupancy", occupancy},
                       {"warnings", Json::array(warnings)}});
}

void shorten_paths(Report& report) {
  std::error_code ignored;
  const std::string here = std::filesystem::current_path(ignored).string() + "/";
  for (Finding& finding : report.findings) {
    if (here.size() > 2 && finding.file.starts_with(here)) finding.file.erase(0, here.size());
  }
}

std::string architecture_of(const Request& request) {
  if (request.architecture) return *request.architecture;
  if (!request.device) return {};
  const Device device = request.chosen_device();
  if (device.is_cuda()) return fmt::format("sm_{}", device.properties().architecture);
  return request.emit == "source" ? "cpu" : "";
}

// A tensor's variant depends on its extents, and only a compile tells which parameters are tensors.
void use_given_tensors(const KernelCall& call, const std::string& architecture, std::vector<Argument>& like,
                       std::deque<AnyTensor>& tensors) {
  const std::vector<Parameter> parameters = call.single().compile(architecture, like).parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    if (parameter.kind != ParameterKind::Tensor || !call.has_value(parameter.name)) continue;
    const HostArray array =
        make_array(call.value_of(parameter.name), parameter, Device::cpu().properties().memory_bytes);
    alignas(16) static std::byte never_read;
    like[i] = tensors.emplace_back(as_tensor({&never_read, array.size_bytes()}, array.shape, parameter));
  }
}

// The source of a finished compile has the warps and the variant that were chosen. Without one, there is still text.
std::string source_of(const DynamicKernel& kernel, const std::string& architecture, Arguments like) {
  try {
    return kernel.compile(architecture, like).source;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unavailable) throw;
    return kernel.source(architecture);
  }
}

std::string emit(const Request& request, const DynamicKernel& kernel, const std::string& architecture, Arguments like) {
  if (request.standalone) return standalone_source(kernel, architecture, like);
  if (request.emit == "source") return source_of(kernel, architecture, like);
  if (architecture == "cpu")
    throw InputError("--emit {} is of a GPU's code. Give an --arch such as sm_90.", request.emit);
  const Code code = kernel.compile(architecture, like);
  if (request.emit == "ptx") return code.ptx;
  if (code.binary.empty()) {
    throw InputError("this NVRTC makes only PTX for {}. Use --emit ptx, or a newer CUDA Toolkit.", architecture);
  }
  return request.emit == "sass" ? disassemble(code) : code.binary;
}

}  // namespace

int inspect_command(const Request& request) {
  const KernelCall call(request);
  const DynamicKernel& kernel = call.single();
  if (request.standalone && request.emit != "source") throw InputError("--standalone goes with --emit source.");
  if (request.emit == "cubin" && !request.output && isatty(STDOUT_FILENO) != 0) {
    throw InputError("a CUBIN is not text. Give -o FILE, or redirect the output.");
  }
  Results results(request.json);
  std::optional<OutputFile> file;
  if (request.output) file.emplace(*request.output);

  const std::string architecture = architecture_of(request);
  std::vector<Argument> like;
  std::deque<AnyTensor> tensors;
  if (request.words.size() > 2) {
    like = call.stand_ins();
    use_given_tensors(call, architecture, like, tensors);
  }
  std::string text;
  Json json;
  if (request.emit == "report" || (request.emit == "cubin" && results.wants_json())) {
    Report report = inspect(kernel, architecture, like);
    shorten_paths(report);
    text = report.text();
    json = to_json(report);
  }
  if (request.emit != "report") text = emit(request, kernel, architecture, like);
  if (request.emit != "report" && request.emit != "cubin")
    json = Json::object({{"kernel", kernel.name()}, {request.emit, text}});
  if (file) {
    file->write(std::move(text));
  } else {
    results.print(std::move(text));
  }
  results.save(json);
  return 0;
}

}  // namespace tegula::tools
