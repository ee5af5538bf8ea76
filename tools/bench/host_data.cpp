#include "bench/host_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <numbers>
#include <thread>
#include <utility>

namespace tegula::bench {

void parallel_for(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& work, std::int64_t grain) {
  const std::int64_t pieces = (count + grain - 1) / grain;
  std::vector<std::exception_ptr> failures(pieces);
  std::atomic<std::int64_t> next = 0;
  const auto take_pieces = [&] {
    for (std::int64_t piece = next++; piece < pieces; piece = next++) {
      try {
        work(piece * grain, std::min(count, (piece + 1) * grain));
      } catch (...) {
        failures[piece] = std::current_exception();
        next = pieces;
      }
    }
  };
  {
    constexpr std::int64_t kMostThreads = 32;
    const auto threads = std::min({pieces, kMostThreads, std::int64_t{std::thread::hardware_concurrency()}});
    std::vector<std::jthread> helpers;
    for (std::int64_t i = 1; i < threads; ++i) helpers.emplace_back(take_pieces);
    take_pieces();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

float Random::normal() {
  if (std::exchange(has_spare_, !has_spare_)) return spare_normal_;
  const float radius = std::sqrt(-2 * std::log(1 - uniform()));
  const float angle = 2 * std::numbers::pi_v<float> * uniform();
  spare_normal_ = radius * std::sin(angle);
  return radius * std::cos(angle);
}

WrongResult::WrongResult(std::int64_t index, double actual, double expected)
    : std::runtime_error(std::isnan(actual)
                             ? fmt::format("element {} is NaN, or was never written", index)
                             : fmt::format("element {} is {}, and should be {}", index, actual, expected)) {}

SampledRows::SampledRows(std::int64_t rows, std::int64_t columns, const RowReference& reference, std::int64_t samples)
    : columns_(columns), rows_(std::min(rows, samples)), expected_(rows_.size() * columns) {
  const std::int64_t count = std::ssize(rows_);
  Random random(rows, columns);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = i * rows / count;
    rows_[i] = first + random.below((i + 1) * rows / count - first);
  }
  rows_.front() = 0;
  rows_.back() = rows - 1;
  const auto compute = [&](std::int64_t i, std::int64_t) {
    reference(rows_[i], std::span(expected_).subspan(i * columns, columns));
  };
  parallel_for(count, compute, 1);
}

void SampledRows::check_norms(const std::function<double(std::int64_t)>& actual, double relative) const {
  const double* expected = expected_.data();
  for (const std::int64_t row : rows_) {
    double error = 0;
    double norm = 0;
    for (std::int64_t i = 0; i < columns_; ++i, ++expected) {
      const double difference = actual(row * columns_ + i) - *expected;
      error += difference * difference;
      norm += *expected * *expected;
    }
    if (!(error <= relative * relative * norm)) {
      throw WrongResult(fmt::format("row {} is off by {:.2g} of its norm; {:.2g} is allowed", row,
                                    std::sqrt(error / norm), relative));
    }
  }
}

}  // namespace tegula::bench
