// Copies and fills, checked on any stream: a real device's, or the fake driver's.
#pragma once
#include <algorithm>
#include <array>
#include <tegula/stream.hpp>

#include "runtime/errors.hpp"
#include "support/random.hpp"

namespace tegula::test {

template <class T>
void check_fill(const Stream& stream, T value) {
  std::vector<T> expected(5003);
  const auto buffer = stream.upload(expected);
  stream.fill(buffer.subspan(1, 5001), value);
  std::fill_n(expected.begin() + 1, 5001, value);
  CHECK(stream.download(buffer) == expected);
}

inline void check_transfers(const Stream& stream) {
  check_fill<std::uint8_t>(stream, 7);
  check_fill<std::int16_t>(stream, -300);
  check_fill(stream, 1.5F);
  check_fill(stream, -0.1);
  check_fill<std::int64_t>(stream, -1);
  check_fill(stream, std::array<char, 3>{1, 2, 3});

  const auto values = random_values<int>(60, 4);
  const auto from = stream.upload(values);
  const auto pinned = stream.alloc_pinned<int>(60);
  const auto managed = stream.alloc_managed<int>(60);
  stream.advise(managed, Advice::PreferDevice);
  stream.prefetch(managed, stream.device());
  stream.copy(managed.data(), from.data(), 60);
  stream.copy(pinned, managed);
  stream.prefetch(managed, Device::cpu());
  stream.sync();
  CHECK(stream.done());
  CHECK(std::equal(values.begin(), values.end(), pinned.data()));
  CHECK(std::equal(values.begin(), values.end(), managed.data()));

  const auto corner = stream.alloc<int>(6);
  stream.copy_2d(corner, 2, from.subspan(13), 10, 3, 2);
  CHECK(stream.download(corner) == std::vector{values[13], values[14], values[23], values[24], values[33], values[34]});
  CHECK(stream.download(stream.upload(std::array{true, false, true})) == std::vector{true, false, true});
  CHECK(stream.download(stream.upload(std::vector<int>())).empty());
  CHECK(stream.download(stream.counters()) == std::vector<unsigned>(64));

  CHECK_ERROR(InvalidArgument, "cannot copy 240 bytes to 24", stream.copy(corner, from));
  CHECK_ERROR(InvalidArgument, "overlap", stream.copy(from.subspan(1, 9), from.subspan(0, 9)));
  CHECK_ERROR(InvalidArgument, "do not fit in the destination", stream.copy_2d(corner, 2, from, 10, 4, 2));
  CHECK_ERROR(InvalidArgument, "overlap", stream.copy_2d(from.subspan(10), 10, from, 10, 5, 10));
  CHECK_ERROR(InvalidArgument, "only managed memory", stream.prefetch(from, Device::cpu()));
  CHECK_ERROR(InvalidArgument, "subspan(59, 2) does not lie within 60", from.subspan(59, 2));
  CHECK_ERROR(InvalidArgument, "negative", stream.alloc<int>(-1));
  CHECK_ERROR(OutOfMemory, "cannot allocate 4 TiB", stream.alloc<int>(std::size_t{1} << 40));
  CHECK(stream.download(from) == values);
  stream.copy_2d(from.subspan(5), 10, from, 10, 6, 5);
  CHECK(stream.download(from)[59] == values[54]);
}

}  // namespace tegula::test
