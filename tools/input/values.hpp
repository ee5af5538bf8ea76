// The VALUE of PARAM=VALUE: a number, a .npy file, or an array made on the spot.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/argument.hpp>
#include <vector>

#include "input/npy.hpp"

namespace tegula::tools {

/// An integer, a real number, `true` or `false`, as C++ spells them; nothing for any other text.
std::optional<Argument> parse_number(std::string_view text);

/// The number, if it is an integer that fits.
std::optional<std::int64_t> integer_of(const Argument& number);

struct HostArray {
  ElementType element = ElementType::Other;
  Shape shape;
  std::vector<std::byte> bytes;  ///< Empty for `zeros:`, which a device can make itself.

  std::size_t size_bytes() const { return element_count(shape) * size_of(element); }
};

/// The array that `value` names for `parameter`. One of more than `memory_limit` bytes is refused before it is made.
HostArray make_array(std::string_view value, const Parameter& parameter, std::size_t memory_limit);

/// `memory` as the argument of a `Tiled` parameter.
AnyTensor as_tensor(const Span<std::byte>& memory, const Shape& shape, const Parameter& parameter);

/// Types that NumPy lacks become `float32`.
NpyArray to_numpy(HostArray array);

}  // namespace tegula::tools
