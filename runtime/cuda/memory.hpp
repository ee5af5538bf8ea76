// A context's memory, and the streams that may be using it.
//
// Memory is allocated and freed in stream order, so neither waits. A launch only notes which streams have been given a
// buffer. If that is one stream, the buffer is freed on it. If it is several, a stream of our own, the reaper, waits
// for each of them and frees it.
#pragma once
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/queue.hpp"

namespace tegula::detail {

class CudaMemory {
 public:
  explicit CudaMemory(Context& context) : context_(context) {}

  std::shared_ptr<CudaQueue> borrowed_queue(CUstream handle);
  void close(CudaQueue& queue) noexcept;
  void share(Allocation& memory, CudaQueue& queue);

  // These are called with the context current.
  std::shared_ptr<CudaQueue> own_queue();
  std::shared_ptr<Allocation> allocate(CudaQueue& queue, std::size_t bytes, MemoryKind kind);
  /// Frees what could not be freed because a stream that used it was being captured.
  void release_postponed();
  void trim();
  /// Whether the streams that Tegula made have no work left, and none is being captured.
  bool own_queues_are_done();

 private:
  class Block;

  struct Release {
    void* address;
    MemoryKind kind;
    bool pooled;
    std::vector<std::shared_ptr<CudaQueue>> users;
  };

  CUresult obtain(Block& block, CudaQueue& queue, std::size_t bytes);
  CUmemoryPool pool();
  void release(Block& block);
  bool try_release(const Release& memory);
  CUstream reaper();

  Context& context_;
  std::mutex mutex_;
  std::map<CUstream, std::weak_ptr<CudaQueue>> borrowed_;
  std::vector<std::shared_ptr<CudaQueue>> owned_;
  std::vector<Release> postponed_;
  std::atomic<bool> has_postponed_ = false;
  std::atomic<bool> pool_known_ = false;
  CUmemoryPool pool_ = nullptr;  // Null if the GPU has no pools.
  CUstream reaper_ = nullptr;
};

}  // namespace tegula::detail
