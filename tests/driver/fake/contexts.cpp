// The fake driver's devices, contexts, modules and launches.
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string_view>

#include "model.hpp"

using namespace fake;

namespace {

constexpr int kDevices = 2;
std::array<CUcontext, kDevices> primaries;

// A CUBIN describes each parameter in an attribute of 16 bytes: 04 17 0c 00, an index, its ordinal, offset and size.
std::vector<std::size_t> parameter_sizes(std::string_view cubin) {
  constexpr std::string_view kAttribute("\x04\x17\x0c\x00", 4);
  std::vector<std::size_t> sizes;
  for (auto at = cubin.find(kAttribute); at != std::string_view::npos; at = cubin.find(kAttribute, at + 16)) {
    std::array<std::uint16_t, 4> fields{};
    std::memcpy(fields.data(), cubin.data() + at + 8, sizeof fields);
    sizes.resize(std::max<std::size_t>(sizes.size(), fields[0] + 1U));
    sizes[fields[0]] = fields[3] >> 2;
  }
  return sizes;
}

std::string whole_image(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0) return bytes;
  Elf64_Ehdr header;
  std::memcpy(&header, bytes, sizeof header);
  return {bytes, header.e_shoff};
}

}  // namespace

CUcontext fake::create_context(int device) {
  FAKE_RELEASE();
  static unsigned long long ids = 0;
  return keep(new CUctx_st{device, ++ids});
}

void fake::destroy_context(CUcontext context) { context->alive = false; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuInit(unsigned /*flags*/) {
  FAKE_CALL();
  return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* version) { return *version = control().version, CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult /*status*/, const char** name) { return *name = "CUDA_ERROR_FAKE", CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult /*status*/, const char** text) { return *text = "a fake failure", CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice* device, int index) {
  FAKE_CALL();
  *device = index;
  return index < kDevices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDeviceGetCount(int* count) {
  FAKE_CALL();
  return *count = kDevices, CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  FAKE_CALL();
  return std::strncpy(name, control().name.c_str(), static_cast<std::size_t>(length)), CUDA_SUCCESS;
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  FAKE_CALL();
  return *bytes = Control().memory_left, CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  FAKE_CALL();
  // By default an H100's, so that the library picks the tiles that it would there.
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, control().architecture / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, control().architecture % 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, control().shared_limit},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, control().shared_limit + 1024},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, static_cast<int>(control().has_pools)},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, control().multiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 32 * control().warps},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, control().programs},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20}};
  return *value = values.contains(which) ? values.at(which) : 16, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  FAKE_CALL();
  CUcontext& primary = primaries.at(static_cast<std::size_t>(device));
  if (primary == nullptr || !primary->alive) primary = create_context(device);
  return *context = primary, CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* active) {
  FAKE_CALL();
  return *active = static_cast<int>(primaries.at(static_cast<std::size_t>(device)) != nullptr), CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  FAKE_CALL();
  return *context = current(), CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  FAKE_CALL();
  return context_stack().push_back(context), CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  FAKE_RELEASE();
  *context = current();
  if (*context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return context_stack().pop_back(), CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  FAKE_CALL();
  if (current() != nullptr) context_stack().pop_back();
  if (context != nullptr) context_stack().push_back(context);
  return CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice* device) {
  FAKE_CALL();
  return *device = current()->device, CUDA_SUCCESS;
}
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  FAKE_CALL();
  *id = context->id;
  return context->alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  FAKE_CALL();
  forbid_in_capture(__func__);
  *module = keep(new CUmod_st{current(), whole_image(image)});
  return ++control().live.modules, CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule /*module*/) {
  FAKE_RELEASE();
  return --control().live.modules, CUDA_SUCCESS;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  FAKE_CALL();
  if (module->image.find(name) == std::string::npos) return CUDA_ERROR_NOT_FOUND;
  return *function = keep(new CUfunc_st{module->context, name, parameter_sizes(module->image)}), CUDA_SUCCESS;
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute /*which*/, int value) {
  FAKE_CALL();
  function->shared_allowance = static_cast<unsigned>(value);
  return value <= control().shared_limit ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* programs, CUfunction /*function*/, int threads,
                                                     size_t /*shared*/) {
  FAKE_CALL();
  return *programs = 2048 / threads, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned /*one*/,
                        unsigned /*one*/, unsigned shared, CUstream handle, void** parameters, void** /*extra*/) {
  FAKE_CALL();
  if (control().fault != CUDA_SUCCESS) return control().fault;
  if (function->context != current()) return CUDA_ERROR_INVALID_HANDLE;
  if (std::min({x, y, z}) == 0 || std::max(y, z) > 65535 || shared > function->shared_allowance)
    return CUDA_ERROR_INVALID_VALUE;
  if (!control().keep_history) return CUDA_SUCCESS;
  CUstream_st& stream = stream_of(handle, __func__);
  Launch launch{function->name, {x, y, z}, threads, shared, handle, {}};
  for (const std::size_t bytes : function->parameter_bytes) {
    std::memcpy(&launch.words.emplace_back(), *parameters++, std::min<std::size_t>(bytes, 8));
    if (bytes == 8) touch(stream, launch.words.back());
  }
  return control().launches.push_back(launch), CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* with, CUfunction function, void** parameters, void** extra) {
  const CUresult status =
      cuLaunchKernel(function, with->gridDimX, with->gridDimY, with->gridDimZ, with->blockDimX, with->blockDimY,
                     with->blockDimZ, with->sharedMemBytes, with->hStream, parameters, extra);
  if (status != CUDA_SUCCESS || !control().keep_history) return status;
  control().launches.back().early = with->numAttrs == 1 &&
                                    with->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                                    with->attrs->value.programmaticStreamSerializationAllowed == 1;
  return status;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType /*type*/, cuuint32_t rank, void* base,
                                const cuuint64_t* extents, const cuuint64_t* pitches, const cuuint32_t* box,
                                const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill /*fill*/) {
  FAKE_CALL();
  TensorMap made{{}, {}, {}, swizzle};
  std::copy_n(extents, rank, made.extents.begin());
  std::copy_n(pitches, rank - 1, made.pitches.begin());
  std::copy_n(box, rank, made.box.begin());
  control().maps.push_back(made);
  const bool valid =
      reinterpret_cast<std::uintptr_t>(map) % 64 == 0 && reinterpret_cast<std::uintptr_t>(base) % 16 == 0 &&
      std::ranges::all_of(made.pitches, [](auto pitch) { return pitch % 16 == 0 && pitch >> 40 == 0; }) &&
      std::ranges::count(made.extents, 0U) == 0 && std::ranges::max(made.box) <= 256;
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
