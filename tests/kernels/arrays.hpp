// Device arrays with guards, and comparisons with a reference in `double`.
#pragma once
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tegula/kernels.hpp>
#include <vector>

#include "runtime/errors.hpp"
#include "support/devices.hpp"
#include "support/random.hpp"

namespace tegula::test {

using Doubles = std::vector<double>;

template <class T>
Doubles doubles(const std::vector<T>& values) {
  Doubles result;
  for (const T& value : values) result.push_back(static_cast<double>(value));
  return result;
}

/// Elements between two stretches of 0xFF bytes. Those are NaNs, so a stray read spoils the result, and a stray write
/// is found by `read`. `skew` moves the elements off their alignment.
template <class T>
class Guarded : public Span<T> {
 public:
  Guarded(const Stream& stream, std::size_t count, std::size_t skew = 0)
      : stream_(stream), before_(kGuard + skew), all_(stream.alloc<T>(before_ + count + kGuard)) {
    stream.fill(all_.template as<std::uint8_t>(), 0xFF);
    Span<T>::operator=(all_.subspan(before_, count));
  }
  Guarded(const Stream& stream, const std::vector<T>& values, std::size_t skew = 0)
      : Guarded(stream, values.size(), skew) {
    stream.upload(*this, values);
  }

  [[nodiscard]] std::vector<T> read() const {
    for (const Span<T>& guard : {all_.subspan(0, before_), all_.subspan(before_ + this->size())}) {
      const auto bytes = stream_.download(guard.template as<std::uint8_t>());
      CHECK_MESSAGE(bytes == std::vector<std::uint8_t>(bytes.size(), 0xFF), "memory beside an array was written");
    }
    return stream_.download(*this);
  }

 private:
  static constexpr std::size_t kGuard = 64;

  const Stream& stream_;
  std::size_t before_;
  Buffer<T> all_;
};

/// The relative error allowed in a result stored as T.
template <class T>
constexpr double kError = std::is_same_v<T, bf16>    ? 5e-3
                          : std::is_same_v<T, f16>   ? 7e-4
                          : std::is_same_v<T, float> ? 1e-5
                          : std::is_integral_v<T>    ? 0
                                                     : 1e-12;

/// Each element is within kError of the expected one's size plus `scale`, which allows for cancellation.
template <class T>
void check_close(const Guarded<T>& array, const Doubles& expected, double scale = 0) {
  const Doubles actual = doubles(array.read());
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double got = actual[i], wanted = expected[i];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::abs(got - wanted) <= kError<T> * (std::abs(wanted) + scale)) continue;
    FAIL_CHECK("element " << i << " of " << actual.size() << " is " << got << ", not " << wanted);
    return;
  }
  CHECK(true);
}

/// Calls `body(stream)` on each device.
template <class Body>
void on_every_device(const Body& body) {
  for (const Device device : every_device()) {
    CAPTURE(device);
    body(Stream(device));
  }
}

}  // namespace tegula::test
