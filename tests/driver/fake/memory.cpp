// The fake driver's memory, which is the host's. Copies and fills happen at once.
#include <cstdlib>
#include <cstring>

#include "model.hpp"

using namespace fake;

namespace {

char* bytes_at(CUdeviceptr address) { return reinterpret_cast<char*>(address); }  // NOLINT(performance-no-int-to-ptr)

CUresult allocate(CUdeviceptr* address, std::size_t bytes, const Clock& ready, bool in_graph) {
  if (bytes > control().memory_left) return CUDA_ERROR_OUT_OF_MEMORY;
  control().memory_left -= bytes;
  *address = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  model().memory[*address] = {bytes, ready, ready, in_graph};
  return ++control().live.allocations, CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address, const Clock& when) {
  const auto found = model().memory.find(address);
  if (found == model().memory.end()) return misuse("memory is freed twice"), CUDA_ERROR_INVALID_VALUE;
  if (!reached(when, found->second.uses)) misuse("memory is freed while a stream may be using it");
  control().memory_left += found->second.bytes;
  model().memory.erase(found);
  std::free(bytes_at(address));
  return --control().live.allocations, CUDA_SUCCESS;
}

template <class T>
CUresult fill(CUdeviceptr to, T value, std::size_t count, CUstream handle) {
  if (to % sizeof(T) != 0) return CUDA_ERROR_INVALID_VALUE;
  touch(stream_of(handle, "cuMemset"), to);
  for (std::size_t i = 0; i < count; ++i) std::memcpy(bytes_at(to) + i * sizeof(T), &value, sizeof(T));
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* /*properties*/) {
  FAKE_CALL();
  forbid_in_capture(__func__);
  return *pool = reinterpret_cast<CUmemoryPool>(&model()), CUDA_SUCCESS;
}
CUresult cuMemPoolDestroy(CUmemoryPool /*pool*/) { return CUDA_SUCCESS; }
CUresult cuMemPoolSetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute /*which*/, void* /*value*/) {
  FAKE_CALL();
  return CUDA_SUCCESS;
}
CUresult cuDeviceCanAccessPeer(int* reaches, CUdevice from, CUdevice to) {
  return *reaches = static_cast<int>(from != to), CUDA_SUCCESS;
}
CUresult cuMemPoolSetAccess(CUmemoryPool /*pool*/, const CUmemAccessDesc* access, size_t /*count*/) {
  FAKE_RELEASE();
  if (access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) control().pool_peers.push_back(access->location.id);
  return CUDA_SUCCESS;
}
CUresult cuMemPoolTrimTo(CUmemoryPool /*pool*/, size_t /*keep*/) {
  FAKE_CALL();
  return CUDA_SUCCESS;
}
CUresult cuMemGetInfo(size_t* available, size_t* total) {
  FAKE_CALL();
  return *available = control().memory_left, cuDeviceTotalMem(total, 0);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool /*pool*/, CUstream handle) {
  FAKE_CALL();
  CUstream_st& stream = stream_of(handle, __func__);
  if (stream.capturing) return allocate(address, bytes, {}, true);
  return allocate(address, bytes, {{&stream, ++stream.clock[&stream]}}, false);
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  FAKE_RELEASE();
  const CUstream_st& stream = stream_of(handle, __func__);
  if (stream.capturing && !model().memory.at(address).in_graph)
    misuse("a capture frees memory that it did not allocate");
  return release(address, stream.clock);
}
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  FAKE_CALL();
  forbid_in_capture(__func__);
  return allocate(address, bytes, {}, false);
}
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned /*flags*/) {
  return cuMemAlloc(address, bytes);
}
CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  CUdeviceptr made = 0;
  const CUresult status = cuMemAlloc(&made, bytes);
  return *address = bytes_at(made), status;
}
CUresult cuMemFree(CUdeviceptr address) {
  FAKE_RELEASE();
  forbid_in_capture(__func__);
  return release(address, {});
}
CUresult cuMemFreeHost(void* address) { return cuMemFree(reinterpret_cast<CUdeviceptr>(address)); }

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t /*bytes*/, CUmemLocation /*to*/, unsigned /*flags*/,
                               CUstream handle) {
  FAKE_CALL();
  return touch(stream_of(handle, __func__), address), CUDA_SUCCESS;
}
CUresult cuMemAdvise_v2(CUdeviceptr /*address*/, size_t /*bytes*/, CUmem_advise /*advice*/, CUmemLocation /*place*/) {
  FAKE_CALL();
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream handle) {
  FAKE_CALL();
  for (const CUdeviceptr side : {to, from}) touch(stream_of(handle, __func__), side);
  return std::memcpy(bytes_at(to), bytes_at(from), bytes), CUDA_SUCCESS;
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream handle) {
  CUresult status = CUDA_SUCCESS;
  for (std::size_t row = 0; row < copy->Height && status == CUDA_SUCCESS; ++row) {
    status = cuMemcpyAsync(copy->dstDevice + row * copy->dstPitch, copy->srcDevice + row * copy->srcPitch,
                           copy->WidthInBytes, handle);
  }
  return status;
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream handle) {
  FAKE_CALL();
  return fill(to, value, count, handle);
}
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream handle) {
  FAKE_CALL();
  return fill(to, value, count, handle);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream handle) {
  FAKE_CALL();
  return fill(to, value, count, handle);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
