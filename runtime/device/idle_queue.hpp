// A stream that runs nothing.
#pragma once
#include <atomic>
#include <memory>

#include "device/backend.hpp"

namespace tegula::detail {

/// Its device memory is only addresses, so a buffer may have any size.
class IdleQueue : public Queue {
 public:
  explicit IdleQueue(Backend& owner) : Queue(owner, false) {}

  void launch(const Function& /*function*/, Extents /*grid*/, void** /*arguments*/) override {}
  std::shared_ptr<Allocation> allocate(std::size_t bytes, MemoryKind kind) override;
  void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {}
  void copy_rows(const RowCopy& /*rows*/) override {}
  void fill(void* /*to*/, std::size_t /*bytes*/, std::string_view /*pattern*/) override {}
  std::shared_ptr<Marker> record() override { return nullptr; }
  void wait(Marker& /*marker*/) override {}
  void sync() override {}
  bool done() override { return true; }
  bool capturing() override { return capturing_; }

 private:
  void begin_capture() override { capturing_ = true; }
  std::shared_ptr<Recording> end_capture() override;

  std::atomic<bool> capturing_ = false;
};

}  // namespace tegula::detail
