// Work that is recorded once and replayed with one call.
#pragma once
#include <memory>
#include <tegula/stream.hpp>

namespace tegula {
namespace detail {
class Recording;
}

/// Keeps alive the buffers that its work was given. Copies refer to the same graph.
class Graph {
 public:
  /// Records what `work()` puts on `stream`, and runs none of it. `work` must not wait for the stream.
  template <class Work>
  static Graph capture(const Stream& stream, Work work) {
    return {stream, [](void* state) { (*static_cast<Work*>(state))(); }, &work};
  }

  /// `stream` is any stream of the device that the graph was captured on.
  void replay(const Stream& stream) const;

 private:
  Graph(const Stream& stream, void (*work)(void*), void* state);

  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace tegula
