#include <algorithm>
#include <bit>
#include <tegula/tuner.hpp>

#include "base/format.hpp"

namespace tegula {
namespace {

std::int64_t bucket(std::uint64_t size) {
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 62;
  return size == 0 ? 0 : static_cast<std::int64_t>(std::bit_ceil(std::min(size, kLargest)));
}

// Every tuned launch pays for it, so it takes words and not bytes. Changing it makes stored winners be checked again.
std::uint64_t digest_with(std::uint64_t digest, const detail::ArgumentValue& value) {
  const auto add = [&](auto word) {
    digest = (digest ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15 + 1;
    digest ^= digest >> 32;
  };
  if (value.kind == detail::ArgumentKind::Pointer) {
    add(value.region.address == nullptr ? 0 : value.region.bytes);
  } else if (value.kind == detail::ArgumentKind::Tensor) {
    for (int axis = 0; axis < value.tensor.extents.rank(); ++axis) {
      add(value.tensor.extents[axis]);
      add(value.tensor.strides[axis]);
    }
    add(value.tensor.extents.rank());
  } else if (value.kind == detail::ArgumentKind::Bytes && !value.is_enumerator) {
    for (std::size_t at = 0; at < value.region.bytes; ++at)
      add(static_cast<const unsigned char*>(value.region.address)[at]);
  } else if (value.kind != detail::ArgumentKind::Real && value.kind != detail::ArgumentKind::Complex) {
    add(value.integer);
  }
  return digest;
}

}  // namespace

TuningKey::TuningKey(std::initializer_list<std::int64_t> values) {
  for (const std::int64_t value : values) push_back(value);
}

void TuningKey::push_back(std::int64_t value) {
  if (size_ == kCapacity) detail::fail(ErrorKind::InvalidArgument, "a tuning key holds at most {} values.", kCapacity);
  values_[size_++] = value;
}

TuningKey TuningKey::of(Arguments arguments) noexcept {
  TuningKey key;
  const auto add = [&](std::int64_t value) {
    if (key.size_ < kCapacity) key.values_[key.size_++] = value;
  };
  std::uint64_t digest = 0;
  for (const Argument& argument : arguments) {
    const detail::ArgumentValue& value = argument.value();
    digest = digest_with(digest, value);
    if (value.kind == detail::ArgumentKind::Tensor) {
      const Dimensions& extents = value.tensor.extents;
      for (int axis = 0; axis < extents.rank(); ++axis) add(bucket(extents[axis]));
    }
    const bool is_signed = value.kind == detail::ArgumentKind::Signed || value.is_enumerator;
    if (is_signed && static_cast<std::int64_t>(value.integer) < 0) {
      add(-bucket(-value.integer));
    } else if (is_signed || value.kind == detail::ArgumentKind::Unsigned) {
      add(bucket(value.integer));
    }
  }
  key.arguments_digest_ = digest | 1;
  return key;
}

}  // namespace tegula
