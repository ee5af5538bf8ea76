#include "cuda/queue.hpp"

#include <algorithm>
#include <cstring>

#include "base/format.hpp"
#include "cuda/memory.hpp"

namespace tegula::detail {
namespace {

bool is_ready(CUresult status, std::string_view call) {
  if (status != CUDA_ERROR_NOT_READY) check_cuda(status, call);
  return status == CUDA_SUCCESS;
}

class CudaMarker final : public Marker {
 public:
  explicit CudaMarker(Context& owner) : Marker(owner), context_(owner) {}
  ~CudaMarker() override { discard(event_, context_.alive()); }

  void sync() override {
    const Current current(context_);
    const RelaxedCapture relaxed;
    TG_CUDA(cuEventSynchronize, get());
  }
  bool done() override {
    const Current current(context_);
    const RelaxedCapture relaxed;
    return is_ready(driver.cuEventQuery(get()), "cuEventQuery");
  }
  double seconds_since(Marker& start) override {
    const Current current(context_);
    float milliseconds = 0;
    TG_CUDA(cuEventElapsedTime, &milliseconds, static_cast<CudaMarker&>(start).get(), get());
    return milliseconds / 1e3;
  }
  [[nodiscard]] CUevent get() const { return event_->get(); }

 private:
  Context& context_;
  std::unique_ptr<CudaEvent> event_ = std::make_unique<CudaEvent>(CU_EVENT_DEFAULT);
};

class CudaRecording final : public Recording {
 public:
  CudaRecording(Context& owner, CUgraph graph) : Recording(owner), context_(owner) {
    // The flag lets a graph be replayed although a buffer that it allocates outlives it.
    const CUresult status =
        driver.cuGraphInstantiateWithFlags(&ready_, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    driver.cuGraphDestroy(graph);
    check_cuda(status, "cuGraphInstantiate");
  }
  ~CudaRecording() override {
    clean_up(context_, [this] { driver.cuGraphExecDestroy(ready_); });
  }

  void replay(Queue& queue) override {
    const Current current(context_);
    TG_CUDA(cuGraphLaunch, ready_, static_cast<CudaQueue&>(queue).handle);
  }

 private:
  Context& context_;
  CUgraphExec ready_ = nullptr;
};

bool repeats_every(std::string_view pattern, std::size_t period) {
  return pattern.size() % period == 0 && pattern.substr(period) == pattern.substr(0, pattern.size() - period);
}

// False if the driver has no fill for this pattern and address.
bool fill_at_once(CUdeviceptr to, std::size_t bytes, std::string_view pattern, CUstream stream) {
  unsigned word = 0;
  std::memcpy(&word, pattern.data(), std::min(pattern.size(), sizeof word));
  if (repeats_every(pattern, 1)) {
    TG_CUDA(cuMemsetD8Async, to, static_cast<unsigned char>(word), bytes, stream);
  } else if (repeats_every(pattern, 4) && to % 4 == 0) {
    TG_CUDA(cuMemsetD32Async, to, word, bytes / 4, stream);
  } else if (repeats_every(pattern, 2) && to % 2 == 0) {
    TG_CUDA(cuMemsetD16Async, to, static_cast<unsigned short>(word), bytes / 2, stream);
  } else {
    return false;
  }
  return true;
}

CUmemLocation location_of(const Context& context, bool on_host) {
  CUmemLocation location{};
  location.type = on_host ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = on_host ? 0 : context.index;
  return location;
}

}  // namespace

void discard(std::unique_ptr<CudaEvent>& event, bool context_alive) noexcept {
  if (!context_alive) ::operator delete(event.release());
  event.reset();
}

void CudaQueue::launch(const Function& function, Extents grid, void** arguments) {
  const unsigned long_axis = grid[1] > kShortAxisLimit ? 1 : grid[2] > kShortAxisLimit ? 2 : 0;
  std::swap(grid[0], grid[long_axis]);
  if (function.cluster > 1 && std::uint64_t{grid[0]} * grid[1] * grid[2] * function.cluster >= 1U << 31) {
    fail(ErrorKind::InvalidArgument,
         "the grid of {} has 2^31 programs or more in its clusters of {}. Use a smaller one.", function.name,
         function.cluster);
  }
  grid[0] *= function.cluster;
  const Current current(context);
  auto* const code = static_cast<CUfunction>(function.handle);
  const unsigned shared = function.dynamic_shared_bytes + long_axis;
  CUresult status = CUDA_SUCCESS;
  if (function.starts_early) {
    CUlaunchAttribute early{};
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{grid[0], grid[1], grid[2], function.threads, 1, 1, shared, handle, &early, 1};
    status = driver.cuLaunchKernelEx(&config, code, arguments, nullptr);
  } else {
    status = driver.cuLaunchKernel(code, grid[0], grid[1], grid[2], function.threads, 1, 1, shared, handle, arguments,
                                   nullptr);
  }
  if (status != CUDA_SUCCESS) fail_cuda(status, "the launch of " + function.name);
  if (may_be_captured_.load(std::memory_order_relaxed) && !function.pinned.load(std::memory_order_relaxed)) {
    function.pinned = true;
  }
  note_launch(function);
}

std::shared_ptr<Allocation> CudaQueue::allocate(std::size_t bytes, MemoryKind kind) {
  const Current current(context);
  return context.memory->allocate(*this, bytes, kind);
}

void CudaQueue::share(Allocation& memory) { context.memory->share(memory, *this); }

void CudaQueue::copy(void* to, const void* from, std::size_t bytes) {
  const Current current(context);
  TG_CUDA(cuMemcpyAsync, device_address(to), device_address(from), bytes, handle);
}

void CudaQueue::copy_rows(const RowCopy& rows) {
  const Current current(context);
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = device_address(rows.from);
  copy.srcPitch = rows.from_pitch;
  copy.dstDevice = device_address(rows.to);
  copy.dstPitch = rows.to_pitch;
  copy.WidthInBytes = rows.row_bytes;
  copy.Height = rows.rows;
  TG_CUDA(cuMemcpy2DAsync, &copy, handle);
}

void CudaQueue::fill(void* to, std::size_t bytes, std::string_view pattern) {
  const Current current(context);
  const CUdeviceptr start = device_address(to);
  if (fill_at_once(start, bytes, pattern, handle)) return;
  // Write one element and double it. A copy from the host would not do: a graph would read that memory at each replay.
  const std::size_t step = start % 4 == 0 && pattern.size() % 4 == 0 ? 4 : 1;
  for (std::size_t at = 0; at < pattern.size(); at += step)
    fill_at_once(start + at, step, pattern.substr(at, step), handle);
  for (std::size_t filled = pattern.size(); filled < bytes; filled *= 2) {
    TG_CUDA(cuMemcpyAsync, start + filled, start, std::min(filled, bytes - filled), handle);
  }
}

void CudaQueue::prefetch(const Region& managed, bool to_host) {
  const Current current(context);
  // Without this attribute the driver moves all managed memory at each launch, and refuses hints.
  if (context.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) == 0) return;
  TG_CUDA(cuMemPrefetchAsync_v2, device_address(managed.address), managed.bytes, location_of(context, to_host), 0,
          handle);
}

void CudaQueue::advise(const Region& managed, Advice advice) {
  const Current current(context);
  if (context.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) == 0) return;
  CUmem_advise kind = CU_MEM_ADVISE_SET_PREFERRED_LOCATION;
  if (advice == Advice::ReadMostly) kind = CU_MEM_ADVISE_SET_READ_MOSTLY;
  if (advice == Advice::AccessedByDevice) kind = CU_MEM_ADVISE_SET_ACCESSED_BY;
  TG_CUDA(cuMemAdvise_v2, device_address(managed.address), managed.bytes, kind,
          location_of(context, advice == Advice::PreferHost));
}

std::shared_ptr<Marker> CudaQueue::record() {
  const Current current(context);
  auto marker = std::make_shared<CudaMarker>(context);
  TG_CUDA(cuEventRecord, marker->get(), handle);
  return marker;
}

void CudaQueue::wait(Marker& marker) {
  if (marker.backend.target.kind != TargetKind::Gpu) return marker.sync();
  const Current current(context);
  TG_CUDA(cuStreamWaitEvent, handle, static_cast<CudaMarker&>(marker).get(), 0);
  if (capturing()) may_be_captured_ = true;  // The event has drawn it into a capture.
}

void CudaQueue::sync() {
  const Current current(context);
  const RelaxedCapture relaxed;
  TG_CUDA(cuStreamSynchronize, handle);
  context.memory->release_postponed();
}

bool CudaQueue::done() {
  const Current current(context);
  const RelaxedCapture relaxed;
  return is_ready(driver.cuStreamQuery(handle), "cuStreamQuery");
}

bool CudaQueue::capturing() {
  const Current current(context);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver.cuStreamIsCapturing(handle, &status);
  // The default stream must not be used while any stream that it orders is being captured.
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
  check_cuda(result, "cuStreamIsCapturing");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void CudaQueue::begin_capture() {
  const Current current(context);
  may_be_captured_ = true;
  TG_CUDA(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

std::shared_ptr<Recording> CudaQueue::end_capture() {
  const Current current(context);
  CUgraph graph = nullptr;
  TG_CUDA(cuStreamEndCapture, handle, &graph);
  return std::make_shared<CudaRecording>(context, graph);
}

void CudaQueue::close() noexcept { context.memory->close(*this); }

}  // namespace tegula::detail
