// A tile as a plain row-major array, with NumPy's broadcasting.
#pragma once
#include <functional>
#include <vector>

#include "number.hpp"

namespace tegula::reference {

using Shape = std::vector<int>;
using Index = std::vector<int>;

int lanes_in(const Shape& shape);
bool can_broadcast(const Shape& a, const Shape& b);
Shape joint_shape(Shape a, Shape b);
/// How far apart, in a row-major array, the neighbours along each axis lie.
std::vector<int> strides_of(const Shape& shape);

std::vector<int> with(std::vector<int> list, int at, int value);
std::vector<int> inserted(std::vector<int> list, int at, int value);
std::vector<int> erased(std::vector<int> list, int at);

struct Array {
  Type type = Type::I32;
  Shape shape;
  std::vector<Number> values;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  /// `index` is in a shape that this array broadcasts to.
  Number operator[](const Index& index) const;
};

/// Visits the indices in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit);
Array tabulate(Type type, const Shape& shape, const std::function<Number(const Index&)>& lane);
Array converted(const Array& array, Type to);

}  // namespace tegula::reference
