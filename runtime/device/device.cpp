#include <tegula/device.hpp>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/settings.hpp"
#include "compile/compilers.hpp"
#include "device/backend.hpp"

namespace tegula {
namespace {

// If none is usable, the first will say why.
Device first_usable_gpu() {
  for (int index = 0, count = Device::cuda_count(); index < count; ++index) {
    if (const Device device = Device::cuda(index); device.problem().empty()) return device;
  }
  return Device::cuda();
}

Device default_device() {
  detail::check_settings();
  const std::string named = detail::environment("TEGULA_DEVICE");
  if (named.empty()) return detail::cuda_is_expected() ? first_usable_gpu() : Device::cpu();
  try {
    return Device::parse(named);
  } catch (const Error& error) {
    detail::fail(error.kind(), "TEGULA_DEVICE: {}", error.what());
  }
}

}  // namespace

Device::Device() : Device(default_device()) {
  if (const std::string why = problem(); !why.empty()) throw Error(ErrorKind::Unavailable, why);
}

Device Device::cpu() { return Device(detail::host_backend({})); }

Device Device::cuda(int index) { return Device(detail::cuda_backend(index)); }

Device Device::parse(std::string_view name) {
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  std::string_view rest = name.substr(name.starts_with("cuda:") ? 5 : name.size());
  const long long index = detail::take_number(rest);
  if (index < 0 || index > 1'000'000 || !rest.empty()) {
    detail::fail(ErrorKind::InvalidArgument, "`{}` is not a device. Give cpu, cuda or cuda:N.",
                 detail::shortened(name, 200));
  }
  return cuda(static_cast<int>(index));
}

int Device::cuda_count() { return detail::cuda_device_count(); }

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (int index = 0, count = cuda_count(); index < count; ++index) devices.push_back(cuda(index));
  devices.push_back(cpu());
  return devices;
}

bool Device::is_cuda() const noexcept { return backend_->target.kind == detail::TargetKind::Gpu; }
int Device::index() const noexcept { return backend_->index; }
std::string Device::name() const { return backend_->name(); }

const DeviceProperties& Device::properties() const {
  detail::claim_process();
  return backend_->properties();
}

std::string Device::problem() const {
  const int architecture = backend_->target.architecture;
  if (!is_cuda() || architecture >= detail::kOldestArchitecture) return "";
  return detail::text_of(
      "{} ({}) is of sm_{}, and Tegula needs sm_{} or later. Use a newer GPU, or the CPU: TEGULA_DEVICE=cpu.", name(),
      properties().name, architecture, detail::kOldestArchitecture);
}

void Device::trim() const {
  detail::claim_process();
  backend_->trim();
  backend_->unload_unused();
}

Toolchain toolchain() {
  detail::claim_process();
  detail::check_settings();
  Toolchain tools;
  tools.tegula_version = TEGULA_VERSION;
  detail::describe_cuda_tools(tools);
  try {
    tools.host_compiler = detail::host_compiler_path();
  } catch (const Error& error) {
    tools.host_compiler_problem = error.what();
  }
  return tools;
}

}  // namespace tegula
