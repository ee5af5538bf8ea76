#include <tegula/warming.hpp>

#include "base/workers.hpp"
#include "launch/notes.hpp"

namespace tegula {

struct Warming::State : detail::Workers {
  using Workers::Workers;
};

Warming::Warming(Device device, std::vector<DynamicKernel> kernels) {
  const std::size_t count = kernels.size();
  state_ = std::make_unique<State>(count, [device, list = std::move(kernels)](std::size_t i) { list[i].warm(device); });
}

Warming::Warming(Device device, const Rehearsal& rehearsal) {
  detail::RehearsalNotes notes;
  notes.rehearse(device.backend(), rehearsal);
  const std::size_t count = notes.variants.size();
  state_ = std::make_unique<State>(count, [device, list = std::move(notes.variants)](std::size_t i) {
    detail::prepare_noted(device.backend(), list[i]);
  });
}

Warming::Warming(Warming&& other) noexcept = default;
Warming& Warming::operator=(Warming&& other) noexcept = default;
Warming::~Warming() = default;

bool Warming::done() const { return !state_ || state_->done(); }

void Warming::wait() {
  if (state_) state_->wait();
}

}  // namespace tegula
