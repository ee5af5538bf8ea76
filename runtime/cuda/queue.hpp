// A CUDA stream, ours or the caller's.
#pragma once
#include <memory>

#include "cuda/context.hpp"

namespace tegula::detail {

/// Made and destroyed with its context current, or gone.
class CudaEvent {
 public:
  explicit CudaEvent(unsigned flags = CU_EVENT_DISABLE_TIMING) { TG_CUDA(cuEventCreate, &handle_, flags); }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() { driver.cuEventDestroy(handle_); }

  [[nodiscard]] CUevent get() const { return handle_; }

 private:
  CUevent handle_ = nullptr;
};

/// Destroys the event, unless its context has taken it along.
void discard(std::unique_ptr<CudaEvent>& event, bool context_alive) noexcept;

class CudaQueue final : public Queue {
 public:
  CudaQueue(Context& owner, CUstream stream, bool is_borrowed)
      : Queue(owner), context(owner), handle(stream), borrowed(is_borrowed) {}

  void launch(const Function& function, Extents grid, void** arguments) override;
  std::shared_ptr<Allocation> allocate(std::size_t bytes, MemoryKind kind) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void copy_rows(const RowCopy& rows) override;
  void fill(void* to, std::size_t bytes, std::string_view pattern) override;
  void prefetch(const Region& managed, bool to_host) override;
  void advise(const Region& managed, Advice advice) override;
  std::shared_ptr<Marker> record() override;
  void wait(Marker& marker) override;
  void sync() override;
  bool done() override;
  bool capturing() override;
  CUstream_st* native() override {
    may_be_captured_ = true;
    return handle;
  }
  void close() noexcept override;

  Context& context;
  CUstream_st* const handle;
  const bool borrowed;

  // Guarded by the mutex of the context's `CudaMemory`.
  int streams = 0;       // The `Stream`s that refer to it. With none, the handle may be gone.
  bool retired = false;  // Whether it was ever closed with work in flight, which the reaper then followed.

 private:
  void share(Allocation& memory) override;
  void begin_capture() override;
  std::shared_ptr<Recording> end_capture() override;

  // It has been captured, or the caller has its handle. Asking the driver would cost each launch a call.
  std::atomic<bool> may_be_captured_ = borrowed;
};

}  // namespace tegula::detail
