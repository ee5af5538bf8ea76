// Finding out which kernels a function would launch, without running them.
#pragma once
#include <memory>
#include <tegula/stream.hpp>
#include <type_traits>
#include <utility>

namespace tegula {

/// A function that queues work on the stream it is given, such as a loop over the shapes that a program will meet.
/// `Warming` and `BundleBuilder` call it with a stream that runs nothing, and note each launch.
///
/// That stream takes any buffer, and neither reads nor writes it. Its own buffers have addresses and no memory, unless
/// they are pinned or managed, and no other stream takes them. A download from it gives zeros.
class Rehearsal {
 public:
  template <class Work>
  requires std::is_invocable_v<Work&, const Stream&> &&(!std::is_same_v<Work, Rehearsal>)Rehearsal(Work work)
      : work_(std::make_shared<Work>(std::move(work))),
        call_([](void* state, const Stream& stream) { (*static_cast<Work*>(state))(stream); }) {}

  void operator()(const Stream& stream) const { call_(work_.get(), stream); }

 private:
  std::shared_ptr<void> work_;
  void (*call_)(void*, const Stream&);
};

namespace detail {
/// Whether TEGULA_RECORD is set.
bool records_calls();
/// Adds to the recording what a call that is about to be made on `stream` would launch on each card, and on the CPU.
void record_on_every_card(const Stream& stream, const Rehearsal& call);
}  // namespace detail

}  // namespace tegula
