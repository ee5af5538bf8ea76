#include "cuda/memory.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

// Later work on `follower` starts after all that is now on `leader`.
void follow(CUstream follower, CUstream leader) {
  const CudaEvent event;
  TG_CUDA(cuEventRecord, event.get(), leader);
  TG_CUDA(cuStreamWaitEvent, follower, event.get(), 0);
}

std::shared_ptr<CudaQueue> shared(Queue& queue) {
  return std::static_pointer_cast<CudaQueue>(queue.shared_from_this());
}

// cuCtxEnablePeerAccess does not cover pools. A peer that is refused, as a ninth may be, can still be copied to.
void open_to_peers(CUmemoryPool pool, CUdevice owner) {
  for (int index = 0, count = cuda_device_count(); index < count; ++index) {
    CUdevice peer = 0;
    int reaches = 0;
    if (driver.cuDeviceGet(&peer, index) != CUDA_SUCCESS || peer == owner) continue;
    if (driver.cuDeviceCanAccessPeer(&reaches, peer, owner) != CUDA_SUCCESS || reaches == 0) continue;
    CUmemAccessDesc access{};
    access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    access.location.id = index;
    access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    driver.cuMemPoolSetAccess(pool, &access, 1);
  }
}

[[noreturn]] void fail_out_of_memory(const Context& context, std::size_t bytes, MemoryKind kind) {
  std::size_t available = 0;
  std::size_t total = 0;
  if (kind == MemoryKind::Pinned || driver.cuMemGetInfo(&available, &total) != CUDA_SUCCESS) {
    fail(ErrorKind::OutOfMemory, "out of memory: cannot allocate {}. Use smaller buffers.", size_text(bytes));
  }
  fail(ErrorKind::OutOfMemory,
       "out of memory: cannot allocate {} on {}, which has {} free of {}.\nUse smaller buffers, or destroy some first.",
       size_text(bytes), context.name(), size_text(available), size_text(total));
}

}  // namespace

class CudaMemory::Block final : public Allocation {
 public:
  // A stream other than the buffer's home that has been given it. Launches read the list with no lock.
  struct Guest {
    std::atomic<const CudaQueue*> key;
    std::shared_ptr<CudaQueue> queue;
    Guest* next;
  };

  Block(CudaQueue& queue, MemoryKind of_kind) : Allocation(queue.shared_from_this(), of_kind), context(queue.context) {}

  ~Block() override {
    if (address != nullptr) clean_up(context, [this] { context.memory->release(*this); });
    if (ready) discard(ready, context.alive());
    for (Guest* guest = guests; guest != nullptr;) delete std::exchange(guest, guest->next);
  }

  [[nodiscard]] bool has_guest(const CudaQueue& queue) const {
    for (const Guest* guest = guests.load(std::memory_order_acquire); guest != nullptr; guest = guest->next) {
      if (guest->key.load(std::memory_order_relaxed) == &queue) return true;
    }
    return false;
  }

  // The place of a stream of ours that has ended is reused, so that the list stays short.
  void add_guest(CudaQueue& queue) {
    Guest* guest = guests;
    while (guest != nullptr && (guest->queue->streams != 0 || guest->queue->borrowed)) guest = guest->next;
    if (guest == nullptr) {
      guests = new Guest{&queue, shared(queue), guests};
    } else {
      guest->key = &queue;
      guest->queue = shared(queue);
    }
  }

  Context& context;
  bool pooled = false;
  std::unique_ptr<CudaEvent> ready;  // Pooled memory may be in use by earlier work on its home stream until then.
  std::atomic<Guest*> guests = nullptr;
};

std::shared_ptr<CudaQueue> CudaMemory::own_queue() {
  const RelaxedCapture relaxed;
  CUstream handle = nullptr;
  TG_CUDA(cuStreamCreate, &handle, CU_STREAM_DEFAULT);  // As cudaStreamCreate: ordered with the default stream.
  auto queue = std::make_shared<CudaQueue>(context_, handle, false);
  const std::lock_guard lock(mutex_);
  queue->streams = 1;
  return owned_.emplace_back(std::move(queue));
}

// One object for a handle, so that a buffer's guests do not grow with a caller who borrows at each call.
std::shared_ptr<CudaQueue> CudaMemory::borrowed_queue(CUstream handle) {
  const std::lock_guard lock(mutex_);
  const auto ours = std::ranges::find(owned_, handle, &CudaQueue::handle);
  // The per-thread handle means another stream on each thread.
  std::shared_ptr<CudaQueue> queue = ours != owned_.end() ? *ours : borrowed_[handle].lock();
  if (!queue || handle == CU_STREAM_PER_THREAD) {
    std::erase_if(borrowed_, [](const auto& entry) { return entry.second.expired(); });
    borrowed_[handle] = queue = std::make_shared<CudaQueue>(context_, handle, true);
  }
  ++queue->streams;
  return queue;
}

void CudaMemory::close(CudaQueue& queue) noexcept {
  if (!queue.borrowed) {
    clean_up(context_, [&] {
      if (!queue.capturing()) driver.cuStreamSynchronize(queue.handle);
    });
  }
  const std::lock_guard lock(mutex_);
  if (--queue.streams != 0) return;
  if (!queue.borrowed) {
    std::erase(owned_, shared(queue));
    clean_up(context_, [&] { driver.cuStreamDestroy(queue.handle); });
  } else if (queue.weak_from_this().use_count() > 1) {
    // Buffers remember it, and the caller may destroy the handle before them.
    queue.retired = true;
    clean_up(context_, [&] {
      if (!queue.capturing()) follow(reaper(), queue.handle);
    });
  }
}

std::shared_ptr<Allocation> CudaMemory::allocate(CudaQueue& queue, std::size_t bytes, MemoryKind kind) {
  const RelaxedCapture relaxed;
  release_postponed();
  auto block = std::make_shared<Block>(queue, kind);
  CUresult status = obtain(*block, queue, bytes);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    if (!queue.capturing()) queue.sync();
    trim();
    status = obtain(*block, queue, bytes);
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY) fail_out_of_memory(context_, bytes, kind);
  check_cuda(status, "an allocation");
  if (block->pooled && !block->in_graph && kind != MemoryKind::Scratch) {
    block->ready = std::make_unique<CudaEvent>();
    TG_CUDA(cuEventRecord, block->ready->get(), queue.handle);
  }
  return block;
}

CUresult CudaMemory::obtain(Block& block, CudaQueue& queue, std::size_t bytes) {
  if (block.kind == MemoryKind::Pinned) return driver.cuMemHostAlloc(&block.address, bytes, CU_MEMHOSTALLOC_PORTABLE);
  CUdeviceptr address = 0;
  CUresult status = CUDA_SUCCESS;
  if (block.kind == MemoryKind::Managed) {
    status = driver.cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL);
  } else if (pool() == nullptr) {
    status = driver.cuMemAlloc(&address, bytes);
  } else {
    block.pooled = true;
    block.in_graph = queue.capturing();
    status = driver.cuMemAllocFromPoolAsync(&address, bytes, pool_, queue.handle);
  }
  if (status == CUDA_SUCCESS) block.address = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return status;
}

// A pool of our own, so that the default pool's settings stay the caller's. It keeps freed memory until `trim`.
CUmemoryPool CudaMemory::pool() {
  if (pool_known_) return pool_;
  const std::lock_guard lock(mutex_);
  if (!pool_known_ && context_.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = context_.index;
    CUmemoryPool made = nullptr;
    TG_CUDA(cuMemPoolCreate, &made, &properties);
    cuuint64_t keep_all = ~cuuint64_t{0};
    const CUresult status = driver.cuMemPoolSetAttribute(made, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all);
    if (status != CUDA_SUCCESS) driver.cuMemPoolDestroy(made);
    check_cuda(status, "cuMemPoolSetAttribute");
    open_to_peers(made, context_.device);
    pool_ = made;
  }
  pool_known_ = true;
  return pool_;
}

void CudaMemory::share(Allocation& memory, CudaQueue& queue) {
  auto& block = static_cast<Block&>(memory);
  if (block.has_guest(queue)) return;
  const Current current(context_);
  const RelaxedCapture relaxed;
  if (block.ready && queue.capturing()) {
    TG_CUDA(cuEventSynchronize, block.ready->get());  // A capture cannot wait for an event outside it.
  } else if (block.ready) {
    TG_CUDA(cuStreamWaitEvent, queue.handle, block.ready->get(), 0);
  }
  const std::lock_guard lock(mutex_);
  if (block.has_guest(queue)) return;
  // Scratch memory has no event, so all that its stream has queued stands in for one.
  if (block.pooled && !block.ready && !block.in_graph && !queue.capturing()) {
    auto& home = static_cast<CudaQueue&>(*block.home);
    if (home.streams == 0 ? home.retired : !home.capturing())
      follow(queue.handle, home.streams == 0 ? reaper() : home.handle);
  }
  block.add_guest(queue);
}

void CudaMemory::release(Block& block) {
  const std::shared_ptr<CudaQueue> home = shared(*block.home);
  Release memory{block.address, block.kind, block.pooled, {home}};
  const std::lock_guard lock(mutex_);
  for (const Block::Guest* guest = block.guests; guest != nullptr; guest = guest->next)
    memory.users.push_back(guest->queue);
  if (block.in_graph && home->streams != 0 && home->capturing()) {
    for (const auto& user : memory.users) {
      if (user != home && user->streams != 0 && user->capturing()) follow(home->handle, user->handle);
    }
    return TG_CUDA(cuMemFreeAsync, device_address(block.address), home->handle);
  }
  if (block.exposed && block.kind != MemoryKind::Scratch) {
    for (const auto& queue : owned_) {
      if (std::ranges::count(memory.users, queue) == 0) memory.users.push_back(queue);
    }
  }
  if (try_release(memory)) return;
  postponed_.push_back(std::move(memory));
  has_postponed_ = true;
}

bool CudaMemory::try_release(const Release& memory) {
  CUstream only = nullptr;
  int open = 0;
  bool retired = false;
  for (const auto& user : memory.users) {
    retired = retired || (user->retired && (memory.kind != MemoryKind::Scratch || user->streams == 0));
    if (user->streams == 0) continue;
    if (user->capturing()) return false;
    only = user->handle;
    ++open;
  }
  const CUdeviceptr address = device_address(memory.address);
  if (memory.pooled && open == 1 && !retired) {
    TG_CUDA(cuMemFreeAsync, address, only);
    return true;
  }
  for (const auto& user : memory.users) {
    if (user->streams != 0) follow(reaper(), user->handle);
  }
  if (memory.pooled) {
    TG_CUDA(cuMemFreeAsync, address, reaper());
    return true;
  }
  TG_CUDA(cuStreamSynchronize, reaper());
  if (memory.kind == MemoryKind::Pinned) {
    TG_CUDA(cuMemFreeHost, memory.address);
  } else {
    TG_CUDA(cuMemFree, address);
  }
  return true;
}

void CudaMemory::release_postponed() {
  if (!has_postponed_) return;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = postponed_.size(); i-- > 0;) {
    if (try_release(postponed_[i])) postponed_.erase(postponed_.begin() + static_cast<std::ptrdiff_t>(i));
  }
  has_postponed_ = !postponed_.empty();
}

// The driver gives back only memory whose free the host has seen finish.
void CudaMemory::trim() {
  release_postponed();
  const std::lock_guard lock(mutex_);
  for (const auto& queue : owned_) {
    if (!queue->capturing()) follow(reaper(), queue->handle);
  }
  TG_CUDA(cuStreamSynchronize, reaper());
  if (pool_ != nullptr) TG_CUDA(cuMemPoolTrimTo, pool_, 0);
}

bool CudaMemory::own_queues_are_done() {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(owned_, [](const auto& queue) { return !queue->capturing() && queue->done(); });
}

CUstream CudaMemory::reaper() {
  if (reaper_ == nullptr) TG_CUDA(cuStreamCreate, &reaper_, CU_STREAM_NON_BLOCKING);
  return reaper_;
}

}  // namespace tegula::detail
