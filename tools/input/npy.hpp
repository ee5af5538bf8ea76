// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

namespace tegula::tools {

using Shape = std::vector<std::int64_t>;

/// An element type as NumPy spells it: the kind `b`, `i`, `u`, `f` or `c`, and the size in bytes.
struct NpyType {
  char kind = 'f';
  int size = 4;

  /// "float32", "bool", ...
  std::string name() const;
  bool operator==(const NpyType&) const = default;
};

/// An array in C order and this machine's byte order.
struct NpyArray {
  NpyType type;
  Shape shape;
  std::vector<std::byte> bytes;
};

/// The product of the extents. It is an `InputError` if that many elements of `element_size` overflow 63 bits.
std::int64_t element_count(const Shape& shape, std::int64_t element_size = 1);

/// Whatever a header claims, memory is taken only for data that the input really holds.
NpyArray read_npy(std::istream& input);
NpyArray read_npy(const std::filesystem::path& path);

/// The bytes of a version 1 file.
std::string to_npy(const NpyArray& array);

}  // namespace tegula::tools
