// What the tuner tries for each library function, and on what data.
#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <tegula/argument.hpp>
#include <tegula/stream.hpp>
#include <vector>

#include "tuning/winners.hpp"

namespace tegula::detail::untyped {

/// A problem's arrays, which it owns, and its call.
class Workbench {
 public:
  Workbench(const Stream& on, bool for_check) : stream(on), is_check(for_check) {}

  /// An input of numbers from 0 to `limit`, rounded down for a type of integers.
  Argument random(ElementType element, std::int64_t count, double limit = 4);
  /// Memory on which the candidates must agree.
  Argument output(ElementType element, std::int64_t count);

  const Stream& stream;
  const bool is_check;          ///< Whether the candidates are to be compared, at a small size, rather than timed.
  bool is_approximate = false;  ///< Whether they may differ as fast maths does.
  std::function<void(const TileChoice&)> queue;
  std::vector<Argument> outputs;

 private:
  std::vector<Buffer<std::byte>> memory_;
};

/// What one winner is for.
struct Problem {
  const TunedJob* job;
  std::vector<std::int64_t> key;
  std::string sizes;                            ///< The key in words, such as "bf16 4096".
  std::vector<TileChoice> candidates = {};      ///< The default comes first.
  std::function<void(Workbench&)> set_up = {};  ///< Makes the arrays, and sets `queue`.

  /// Unless it is there already.
  void add(const TileChoice& candidate);
};

std::vector<Problem> row_problems(const TunedJob& job, const DeviceProperties& device);
std::vector<Problem> product_problems(const TunedJob& job, const DeviceProperties& device);
std::vector<Problem> attention_problems(const TunedJob& job, const DeviceProperties& device);
std::vector<Problem> sort_problems(const TunedJob& job, const DeviceProperties& device);

}  // namespace tegula::detail::untyped
