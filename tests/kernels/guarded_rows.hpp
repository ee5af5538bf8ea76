// Strided rows on a device, with NaNs between them.
#pragma once
#include <cmath>
#include <vector>

#include "kernels/arrays.hpp"

namespace tegula::test {

/// There each further kernel takes seconds to compile.
inline bool is_simulator(const Stream& stream) {
  return !stream.device().is_cuda() && stream.device().properties().architecture != 0;
}

template <class T>
class GuardedRows {
 public:
  /// `values` has the rows with no gaps.
  GuardedRows(const Stream& stream, const std::vector<T>& values, int columns, int pitch)
      : rows_(columns == 0 ? 0 : static_cast<int>(values.size()) / columns),
        columns_(columns),
        pitch_(pitch),
        memory(stream, padded(values, T(NAN))) {}

  [[nodiscard]] Tensor<T> tensor() const { return {memory, {rows_, columns_}, {pitch_, 1}}; }

  /// The rows, with no gaps.
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values;
    int at = 0;
    for (const T& value : memory.read()) {
      if (at++ % pitch_ < columns_) values.push_back(value);
    }
    return values;
  }

  /// As `check_close`. The gaps must be as they were.
  void check(const Doubles& expected, double scale = 0) const {
    check_close(memory, padded(expected, double{NAN}), scale);
  }

 private:
  template <class U>
  std::vector<U> padded(const std::vector<U>& values, U gap) const {
    std::vector<U> all(rows_ * pitch_, gap);
    for (int k = 0; k < rows_ * columns_; ++k) all[k / columns_ * pitch_ + k % columns_] = values[k];
    return all;
  }

  int rows_, columns_, pitch_;

 public:
  const Guarded<T> memory;
};

}  // namespace tegula::test
