#include "common/overlap.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace tegula::detail::untyped {
namespace {

/// The distances that steps along some axes add up to.
class Distances {
 public:
  /// Allows 0 to `most` steps of `stride`.
  void allow(std::int64_t stride, std::int64_t most) {
    if (stride == 0 || most == 0) return;
    // Axes that continue each other are one, which leaves most views nothing to search.
    for (int k = 0; k < count_; ++k) {
      const Axis given{stride, most}, known = axes_[k];
      const Axis &fine = stride < known.stride ? given : known, &coarse = stride < known.stride ? known : given;
      const std::int64_t ratio = coarse.stride / fine.stride;
      if (coarse.stride % fine.stride != 0 || ratio > fine.most + 1) continue;
      axes_[k] = axes_[--count_];
      return allow(fine.stride, fine.most + ratio * coarse.most);
    }
    axes_[count_++] = {stride, most};
  }

  /// Allows the way from an array's first byte to any other.
  void allow(const Footprint& array) {
    if (array.strided == nullptr) return allow(1, array.bytes - 1);
    allow(1, array.element_bytes - 1);
    const HostTensor& view = *array.strided;
    for (int axis = 0; axis < view.extents.rank(); ++axis) {
      if (view.extents[axis] > 1) allow(view.strides[axis] * array.element_bytes, view.extents[axis] - 1);
    }
  }

  bool may_include(std::int64_t distance) {
    if (count_ == 0) return distance == 0;
    // The longest stride goes first, since it leaves the fewest choices.
    const auto axes = axes_.begin(), end = axes + count_;
    std::iter_swap(axes, std::max_element(axes, end, [](Axis a, Axis b) { return a.stride < b.stride; }));
    const auto [stride, most] = axes_[0];
    std::int64_t reach = 0, divisor = stride;
    for (auto axis = axes + 1; axis != end; ++axis) {
      reach += axis->stride * axis->most;
      divisor = std::gcd(divisor, axis->stride);
    }
    if (distance < 0 || distance % divisor != 0) return false;
    Distances rest = *this;
    rest.axes_[0] = rest.axes_[--rest.count_];
    for (auto steps = std::min(most, distance / stride); steps >= 0 && distance - steps * stride <= reach; --steps) {
      if (--rest.tries_ < 0 || rest.may_include(distance - steps * stride)) return true;
    }
    tries_ = rest.tries_;
    return false;
  }

 private:
  struct Axis {
    std::int64_t stride, most;
  };

  std::array<Axis, 2 * Dimensions::kMaxRank + 2> axes_{};
  int count_ = 0;
  int tries_ = 1 << 20;
};

}  // namespace

bool overlap(const Footprint& a, const Footprint& b) {
  if (a.first >= b.first + b.bytes || b.first >= a.first + a.bytes) return false;
  // They meet if steps on from a's first byte and steps back from b's last cover the way between those.
  Distances distances;
  distances.allow(a);
  distances.allow(b);
  return distances.may_include(static_cast<std::int64_t>(b.first + b.bytes - 1 - a.first));
}

bool overlaps_itself(const Footprint& array) {
  if (array.strided == nullptr) return false;
  const Dimensions &extents = array.strided->extents, &strides = array.strided->strides;
  // Two elements first differ along some axis, and steps either way along the later axes must undo that.
  std::int64_t reach = 0;
  for (int axis = extents.rank() - 1; axis >= 0; --axis) {
    if (extents[axis] > 1 && strides[axis] <= reach) {
      Distances distances;
      distances.allow(strides[axis], extents[axis] - 2);
      for (int later = axis + 1; later < extents.rank(); ++later) {
        distances.allow(strides[later], 2 * (extents[later] - 1));
      }
      if (distances.may_include(reach - strides[axis])) return true;
    }
    reach += strides[axis] * (extents[axis] - 1);
  }
  return false;
}

bool coincide(const Footprint& a, const Footprint& b) {
  if (a.first != b.first || a.bytes != b.bytes || a.element_bytes != b.element_bytes) return false;
  if (a.strided == nullptr || b.strided == nullptr) return a.strided == b.strided;
  const HostTensor &x = *a.strided, &y = *b.strided;
  bool same = x.extents.rank() == y.extents.rank();
  for (int axis = 0; same && axis < x.extents.rank(); ++axis) {
    same = x.extents[axis] == y.extents[axis] && (x.extents[axis] == 1 || x.strides[axis] == y.strides[axis]);
  }
  return same;
}

}  // namespace tegula::detail::untyped
