// What a ported kernel is run on: its arrays, its configurations and its reference.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bench/case.hpp"

namespace tegula::bench {

/// An array as a kernel's argument, and as numbers for a reference. It is free to copy.
template <class T>
struct Values {
  Pointer<T> device;
  std::span<const T> host;

  operator Argument() const { return device; }
  double operator[](std::int64_t i) const { return static_cast<double>(host[i]); }
};

struct Launch {
  DynamicKernel kernel;
  Grid grid;
  std::vector<Argument> arguments;

  void operator()(const Stream& stream) const { kernel.launch(stream, grid, arguments); }
  std::string label() const;
};

class Problem {
 public:
  /// With no bench every array is null, and the launches serve only to compile.
  explicit Problem(Bench* bench) : bench_(bench) {}

  template <class T, class Draw>
  Values<T> random(std::int64_t count, Draw draw) {
    return values<T>([&] { return &bench_->random<T>(count, draw); });
  }
  template <class T>
  Values<T> normal(std::int64_t count, double scale = 1) {
    return values<T>([&] { return &bench_->normal<T>(count, static_cast<float>(scale)); });
  }
  template <class T>
  Values<T> uniform(std::int64_t count, float low, float high) {
    return random<T>(count, [=](Random& source) { return low + (high - low) * source.uniform(); });
  }
  /// An input whose values `fill(std::span<T>)` writes.
  template <class T, class Fill>
  Values<T> input(std::int64_t count, Fill fill) {
    return values<T>([&] { return &bench_->input<T>(count, fill); });
  }
  Values<int> list(const std::vector<int>& numbers) {
    return input<int>(std::ssize(numbers), [&](std::span<int> host) { std::ranges::copy(numbers, host.begin()); });
  }
  template <class T>
  Values<T> output(std::int64_t count) {
    return values<T>([&] { return &bench_->output<T>(count); });
  }

  /// Adds a configuration. The first is the one whose compile is timed.
  void launch(const DynamicKernel& kernel, Grid grid, std::vector<Argument> arguments) {
    launches_.push_back({kernel, grid, std::move(arguments)});
  }

  /// Each row of `columns` elements may be off by `relative` of its norm. At full size, only some rows are compared.
  template <class T>
  void expect(const Values<T>& out, std::int64_t columns, double relative, const RowReference& reference) {
    if (bench_ == nullptr || bench_->stream.rehearsing()) return;
    const std::int64_t rows = std::ssize(out.host) / columns;
    checks_.emplace_back([=, expected = SampledRows(rows, columns, reference, bench_->small() ? rows : kSamples)] {
      expected.check(out.host, relative);
    });
  }

  const std::vector<Launch>& launches() const { return launches_; }
  /// Throws `WrongResult` unless the fetched outputs are right.
  void check() const;

 private:
  static constexpr std::int64_t kSamples = 32;

  template <class T, class Make>
  Values<T> values(Make make) {
    if (bench_ == nullptr) return {static_cast<T*>(nullptr), {}};
    const Array<T>* array = make();
    return {array->device, array->host};
  }

  Bench* bench_;
  std::vector<Launch> launches_;
  std::vector<std::function<void()>> checks_;
};

/// The product of `count` elements of each, from the given places.
template <class A, class B>
double inner(const Values<A>& a, std::int64_t a_first, const Values<B>& b, std::int64_t b_first, std::int64_t count) {
  double sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += a[a_first + i] * b[b_first + i];
  return sum;
}

/// Adds `factor` times the elements from `first` on.
template <class T>
void add_scaled(std::span<double> sums, double factor, const Values<T>& values, std::int64_t first) {
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) sums[i] += factor * values[first + i];
}

}  // namespace tegula::bench
