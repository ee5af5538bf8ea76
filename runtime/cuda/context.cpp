#include "cuda/context.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/process.hpp"
#include "cuda/memory.hpp"
#include "cuda/queue.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kAxisBytes = 3;  // A launch adds the axis that it swapped to the dynamic shared size.

int attribute_of(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  TG_CUDA(cuDeviceGetAttribute, &value, which, device);
  return value;
}

Target target_of(CUdevice device) {
  return {TargetKind::Gpu, 10 * attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                               attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)};
}

CUdevice device_at(int index) {
  CUdevice device = 0;
  TG_CUDA(cuDeviceGet, &device, index);
  return device;
}

int index_of_context(CUcontext handle) {
  CUdevice device = 0;
  TG_CUDA(cuCtxPushCurrent, handle);
  const CUresult status = driver.cuCtxGetDevice(&device);
  TG_CUDA(cuCtxPopCurrent, &handle);
  check_cuda(status, "cuCtxGetDevice");
  int index = 0;
  while (device_at(index) != device) ++index;
  return index;
}

// Without starting the primary context, which would cost hundreds of megabytes.
bool is_primary_context(CUcontext handle, CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  TG_CUDA(cuDevicePrimaryCtxGetState, device, &flags, &active);
  if (active == 0) return false;
  CUcontext primary = nullptr;
  TG_CUDA(cuDevicePrimaryCtxRetain, &primary, device);
  TG_CUDA(cuDevicePrimaryCtxRelease, device);
  return primary == handle;
}

class Contexts {
 public:
  Context& primary(int index) {
    const std::lock_guard lock(mutex_);
    return primary_locked(index);
  }

  Context& of(CUcontext handle) {
    unsigned long long id = 0;
    TG_CUDA(cuCtxGetId, handle, &id);
    const std::lock_guard lock(mutex_);
    Context*& known = by_id_[id];
    if (known != nullptr) return *known;
    const int index = index_of_context(handle);
    const CUdevice device = device_at(index);
    known = is_primary_context(handle, device) ? &primary_locked(index) : &add(index, handle, id);
    return *known;
  }

 private:
  Context& primary_locked(int index) {
    Context*& known = primaries_[index];
    if (known == nullptr || (known->started() && !known->alive())) known = &add(index, nullptr, 0);
    return *known;
  }

  Context& add(int index, CUcontext handle, unsigned long long id) {
    return *all_.emplace_back(std::make_unique<Context>(index, device_at(index), handle, id));
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Context>> all_;
  std::map<int, Context*> primaries_;
  std::map<unsigned long long, Context*> by_id_;
};

void require_driver() {
  if (const std::string problem = driver_problem(); !problem.empty()) throw Error(ErrorKind::Unavailable, problem);
}

Context* current_context() {
  CUcontext handle = nullptr;
  TG_CUDA(cuCtxGetCurrent, &handle);
  unsigned long long id = 0;
  // A context that has been reset or destroyed stays current on other threads.
  if (handle == nullptr || driver.cuCtxGetId(handle, &id) == CUDA_ERROR_CONTEXT_IS_DESTROYED) return nullptr;
  return &Context::of(handle);
}

// NVRTC writes "Cuda compilation tools, release 13.0, ..." at the head of its PTX.
std::string compiler_version(std::string_view ptx) {
  const auto at = ptx.find(", release ");
  if (at == std::string_view::npos) return "of an unknown version";
  ptx.remove_prefix(at + 10);
  return std::string(ptx.substr(0, ptx.find(',')));
}

bool is_version_mismatch(CUresult status) {
  return status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || status == CUDA_ERROR_INVALID_IMAGE ||
         status == CUDA_ERROR_NO_BINARY_FOR_GPU || status == CUDA_ERROR_INVALID_PTX ||
         status == CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
}

}  // namespace

Context::Context(int gpu_index, CUdevice gpu, CUcontext adopted, unsigned long long adopted_id)
    : Backend(target_of(gpu), gpu_index),
      device(gpu),
      is_primary(adopted == nullptr),
      memory(std::make_unique<CudaMemory>(*this)),
      handle_(adopted),
      id_(adopted_id) {}

Context::~Context() = default;

Context& Context::of(CUcontext handle) { return immortal<Contexts>().of(handle); }

CUcontext Context::start_primary() {
  const std::lock_guard lock(mutex_);
  if (started()) return handle_;
  CUcontext primary = nullptr;
  TG_CUDA(cuDevicePrimaryCtxRetain, &primary, device);
  const CUresult status = driver.cuCtxGetId(primary, &id_);
  if (status != CUDA_SUCCESS) driver.cuDevicePrimaryCtxRelease(device);
  check_cuda(status, "cuCtxGetId");
  return handle_ = primary;
}

bool Context::alive() const noexcept {
  if (forked() || !started()) return false;
  unsigned long long id = 0;
  const CUresult status = driver.cuCtxGetId(handle_, &id);
  if (status == CUDA_SUCCESS) return id == id_;
  return status != CUDA_ERROR_CONTEXT_IS_DESTROYED && status != CUDA_ERROR_INVALID_CONTEXT &&
         status != CUDA_ERROR_DEINITIALIZED;
}

int Context::attribute(CUdevice_attribute which) const { return attribute_of(device, which); }

const DeviceProperties& Context::properties() {
  const std::lock_guard lock(mutex_);
  if (properties_) return *properties_;
  const auto bytes = [this](CUdevice_attribute which) { return static_cast<std::size_t>(attribute(which)); };
  DeviceProperties found;
  std::array<char, 256> model{};
  TG_CUDA(cuDeviceGetName, model.data(), static_cast<int>(model.size()) - 1, device);
  TG_CUDA(cuDeviceTotalMem, &found.memory_bytes, device);
  found.name = model.data();
  found.architecture = target.architecture;
  found.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  found.threads_per_multiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  found.programs_per_multiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  found.registers_per_multiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  found.shared_bytes_per_multiprocessor = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  found.shared_bytes_per_program = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  found.l2_bytes = bytes(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  found.clock_khz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  found.memory_clock_khz = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  found.memory_bus_bits = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  return properties_.emplace(std::move(found));
}

std::shared_ptr<Queue> Context::make_queue() {
  const Current current(*this);
  return memory->own_queue();
}

int Context::occupancy(const Function& function) {
  const Current current(*this);
  int programs = 0;
  TG_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &programs, static_cast<CUfunction>(function.handle),
          static_cast<int>(function.threads), function.dynamic_shared_bytes);
  return programs;
}

void Context::trim() {
  if (!started()) return;
  const Current current(*this);
  const RelaxedCapture relaxed;
  memory->trim();
}

std::size_t Context::dynamic_shared_allowance(const Code& code, const std::string& name) {
  const std::size_t needed = code.static_shared_bytes + code.dynamic_shared_bytes;
  const auto limit = static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  if (needed <= limit) return code.dynamic_shared_bytes + std::min(kAxisBytes, limit - needed);
  fail(ErrorKind::Launch, "{} needs {} of shared memory; this {} allows {}.\nUse a smaller tile or fewer stages.", name,
       size_text(needed), properties().name, size_text(limit));
}

void Context::load(const Code& code, Function& loaded) {
  const std::string& name = loaded.name;
  const std::size_t allowance = dynamic_shared_allowance(code, name);
  const Current current(*this);
  const RelaxedCapture relaxed;
  CUmodule module = nullptr;
  const CUresult status = driver.cuModuleLoadData(&module, (code.binary.empty() ? code.ptx : code.binary).c_str());
  if (is_version_mismatch(status)) {
    fail(ErrorKind::Unavailable,
         "the driver, which is for CUDA {}, cannot load {} as NVRTC {} compiled it for {} (CUDA error {}).\n"
         "Update the driver, or set TEGULA_NVRTC to an NVRTC that is no newer than the driver.",
         version_text(driver.version), name, compiler_version(code.ptx), code.architecture, static_cast<int>(status));
  }
  check_cuda(status, "loading " + name);
  try {
    CUfunction function = nullptr;
    TG_CUDA(cuModuleGetFunction, &function, module, code.entry.c_str());  // Under lazy loading, this loads it.
    if (code.dynamic_shared_bytes != 0) {
      TG_CUDA(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              static_cast<int>(allowance));
    }
    loaded.handle = function;
    loaded.module = {std::shared_ptr<void>(), module};  // `unload` frees it.
  } catch (const Error&) {
    driver.cuModuleUnload(module);
    throw;
  }
}

bool Context::idle() {
  bool all_done = false;
  clean_up(*this, [&] { all_done = memory->own_queues_are_done(); });
  return all_done;
}

void Context::unload(const Function& function) {
  forget_launches(function);
  clean_up(*this, [&] { driver.cuModuleUnload(static_cast<CUmodule>(function.module.get())); });
}

void Current::enter(Context& context, CUcontext now) {
  // The CUDA runtime would give a thread with no context this same one, so leaving it changes nothing for the caller.
  if (now == nullptr && context.is_primary && context.index == 0) return TG_CUDA(cuCtxSetCurrent, context.handle());
  TG_CUDA(cuCtxPushCurrent, context.handle());
  pushed_ = true;
}

int cuda_device_count() {
  int count = 0;
  if (driver_problem().empty()) TG_CUDA(cuDeviceGetCount, &count);
  return count;
}

bool cuda_is_expected() { return driver_problem().empty() ? cuda_device_count() > 0 : !driver_means_no_gpu(); }

Backend& cuda_backend(int index) {
  require_driver();
  if (const int count = cuda_device_count(); index < 0 || index >= count) {
    fail(count == 0 ? ErrorKind::Unavailable : ErrorKind::InvalidArgument,
         "there is no cuda:{}: the driver sees {} GPU{}, counted from 0.", index, count, count == 1 ? "" : "s");
  }
  Context* const current = current_context();
  return current != nullptr && current->index == index ? *current : immortal<Contexts>().primary(index);
}

std::shared_ptr<Queue> borrow_cuda_queue(CUstream_st* handle) {
  require_driver();
  Context* context = nullptr;
  if (handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    context = current_context();
    if (context == nullptr) context = &immortal<Contexts>().primary(0);
  } else {
    CUcontext owner = nullptr;
    TG_CUDA(cuStreamGetCtx, handle, &owner);
    context = &Context::of(owner);
  }
  return context->memory->borrowed_queue(handle);
}

}  // namespace tegula::detail
