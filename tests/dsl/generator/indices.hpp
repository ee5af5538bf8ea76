// Random index expressions in the styles that ported kernels have, each with its value in plain integers.
#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/random.hpp"

namespace tegula::test {

/// A lane of a tile, in one round of a loop.
struct LanePlace {
  std::int64_t row, column, round;
};

struct IndexText {
  std::string text;
  std::function<std::int64_t(const LanePlace&)> at;
};

/// The plain numbers that a kernel is given: as arguments `a0`, `a1`, ..., as `given.member[k]`, and in `table`.
struct GivenNumbers {
  explicit GivenNumbers(Random& random);

  struct Members {
    int member[4];
  };

  std::vector<int> arguments;
  Members members;
  std::vector<int> table;
};

/// The texts name `i`, a vector of row numbers, `j`, one of column numbers, and `round`.
class IndexWriter {
 public:
  IndexWriter(Random& random, const GivenNumbers& numbers) : random_(random), numbers_(numbers) {}

  /// An offset that counts along one axis, mostly by ones, and is spread along the other by a stride.
  IndexText offset(bool has_rows);
  IndexText mask(bool has_rows);
  /// Mostly a multiple of 16.
  IndexText number();

 private:
  IndexText run(bool of_rows, int depth);
  IndexText gathered(bool of_rows);
  IndexText unit();
  IndexText divisor();
  IndexText bound(bool of_rows);
  IndexText given(const std::function<bool(int)>& suits);
  bool chance(int percent) { return random_.integer(0, 99) < percent; }
  int one_of(std::initializer_list<int> choices) {
    return choices.begin()[random_.integer(0, std::ssize(choices) - 1)];
  }

  Random& random_;
  const GivenNumbers& numbers_;
};

}  // namespace tegula::test
