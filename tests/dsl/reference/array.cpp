#include "array.hpp"

#include <algorithm>

namespace tegula::reference {

int lanes_in(const Shape& shape) {
  int lanes = 1;
  for (const int extent : shape) lanes *= extent;
  return lanes;
}

bool can_broadcast(const Shape& a, const Shape& b) {
  for (auto x = a.rbegin(), y = b.rbegin(); x != a.rend() && y != b.rend(); ++x, ++y) {
    if (*x != *y && *x != 1 && *y != 1) return false;
  }
  return true;
}

Shape joint_shape(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (std::size_t axis = 0; axis < a.size(); ++axis) a[axis] = std::max(a[axis], b[axis]);
  return a;
}

std::vector<int> strides_of(const Shape& shape) {
  std::vector<int> strides;
  int stride = lanes_in(shape);
  for (const int extent : shape) strides.push_back(stride /= extent);
  return strides;
}

std::vector<int> with(std::vector<int> list, int at, int value) {
  list[at] = value;
  return list;
}

std::vector<int> inserted(std::vector<int> list, int at, int value) {
  list.insert(list.begin() + at, value);
  return list;
}

std::vector<int> erased(std::vector<int> list, int at) {
  list.erase(list.begin() + at);
  return list;
}

Number Array::operator[](const Index& index) const {
  const int* coordinate = index.data() + (index.size() - shape.size());
  int position = 0;
  for (const int extent : shape) position = position * extent + *coordinate++ % extent;
  return values[position];
}

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (int left = lanes_in(shape); left > 0; --left) {
    visit(index);
    for (auto axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

Array tabulate(Type type, const Shape& shape, const std::function<Number(const Index&)>& lane) {
  Array array{type, shape, {}};
  for_each_index(shape, [&](const Index& index) { array.values.push_back(lane(index)); });
  return array;
}

Array converted(const Array& array, Type to) {
  Array result = array;
  result.type = to;
  for (Number& x : result.values) x = converted(x, array.type, to);
  return result;
}

}  // namespace tegula::reference
