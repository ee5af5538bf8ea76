#pragma once
#include <tegula/dsl.hpp>

#include "wide.tg.hpp"

namespace tegula::kernels {

/// At least ALIGN columns of a row, which may start and end anywhere, cut into a body of whole vectors of ALIGN
/// elements and the few elements on its edges. With ALIGN = 1 it is all body. The pitches differ by a multiple of
/// ALIGN.
template <int ALIGN>
struct CutRow {
  int64_t first, end;    // in the input
  int64_t body, length;  // of its body
  int64_t to_out;        // from an offset in the input to the same element's in the output

  CutRow(int64_t row, int64_t begin, int64_t columns, int64_t in_pitch, int64_t out_pitch)
      : first(row * in_pitch + begin),
        end(first + columns),
        body((first + (ALIGN - 1)) & -ALIGN),
        length((end & -ALIGN) - body),
        to_out(row * ((out_pitch - in_pitch) & -ALIGN)) {}

  int64_t out_body() const { return body + to_out; }

  /// Minus infinity where there is no element.
  template <class T>
  auto load_edges(const T* in) const {
    if constexpr (ALIGN == 1) {
      return -infinity<Wide<T>>;
    } else {
      return cast<Wide<T>>(load(in + first + edges(), edges() < end - first, -infinity<T>));
    }
  }

  template <class T>
  void store_edges([[maybe_unused]] T* out, [[maybe_unused]] const auto& values) const {
    if constexpr (ALIGN > 1) store<unordered>(out + (first + to_out) + edges(), values, edges() < end - first);
  }

 private:
  // The columns before the body, then those after it, then some past the row.
  auto edges() const {
    auto k = arange<0, 2 * ALIGN>();
    return k + where(k < body - first, 0, length);
  }
};

}  // namespace tegula::kernels
