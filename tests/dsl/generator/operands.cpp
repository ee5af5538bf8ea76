// The ways in which a script makes new tiles.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "script.hpp"

namespace tegula::test {
namespace {

/// The coordinates along an axis, in a tile that broadcasts along the others.
std::string coordinates(const Shape& shape, int axis) {
  std::string along = text("arange<0, ", shape[axis], ">()");
  for (std::size_t later = axis + 1; later < shape.size(); ++later) along = text("expand_dims<-1>(", along, ")");
  return along;
}

}  // namespace

Value Script::indices(const Shape& shape, const std::vector<int>& strides, int base) {
  std::string sum = text(base);
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    sum += " + " + coordinates(shape, axis);
    if (strides[axis] != 1 || one_in(8)) sum += text(one_in(3) ? " * (zero + " : " * (", strides[axis], ")");
  }
  const auto lane = [&](const Index& i) { return std::inner_product(i.begin(), i.end(), strides.begin(), base); };
  return {tabulate(Type::I32, shape, lane), "(" + sum + ")"};
}

Value Script::loaded(const Array& contents) {
  const std::string hint = one_of<std::string>({"", "", "", "", "<by_warp>", "<evict_first>", "<evict_last>"});
  const std::string address = input(contents);
  const std::string load =
      text("load", hint, "(", address, " + ", indices(contents.shape, strides_of(contents.shape)), ")");
  // A plain `int` is loaded as 64 bits.
  return let(contents.rank() == 0 && contents.type == Type::I32 ? text("int(", load, ")") : load, contents);
}

Value Script::mask(const Shape& shape) {
  if (shape.empty() || one_in(4)) return partner(kMasks, shape);
  Value box{{Type::Boolean, {}, {1}}, "true"};
  for (int count = between(1, 3); count > 0; --count) {
    const int axis = between(0, static_cast<int>(shape.size()) - 1), kind = between(0, 3);
    const int near = kind < 2 ? between(shape[axis] / 2, shape[axis] + 1) : between(-1, shape[axis] / 2);
    const Value bound = number(one_in(2) ? Type::I32 : Type::I64, one_in(2) ? near : near / 4 * 4);
    const std::string along = coordinates(shape, axis);
    const char* const kForward[] = {" < ", " <= ", " > ", " >= "};
    const std::string test = one_in(4) ? text(bound, kForward[kind ^ 2], along) : text(along, kForward[kind], bound);
    Shape own(shape.size() - axis, 1);
    own[0] = shape[axis];
    const auto lane = [&](const Index& i) {
      const Number x = i[i.size() - own.size()], limit = bound.values[0];
      return box[i] != 0 && (kind == 0 ? x < limit : kind == 1 ? x <= limit : kind == 2 ? x > limit : x >= limit);
    };
    box = {tabulate(Type::Boolean, joint_shape(box.shape, own), lane),
           box.rank() == 0 ? text("(", test, ")") : text("(", box, one_in(2) ? " && (" : " & (", test, "))")};
  }
  return let(box.name, box);
}

Value Script::symbolic(Type type, const Shape& shape) {
  std::vector<int> strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) strides.push_back(one_in(2) ? 1 : between(-3, 5));
  const Value index = indices(shape, strides, between(-20, 20));
  if (type == Type::I32) return let(index.name, index);
  if (type != Type::Boolean) return let(text("cast<", type, ">", index), converted(index, type));
  const int bound = static_cast<int>(one_of(index.values));
  return let(text(index, " < ", bound), tabulate(type, shape, [&](const Index& i) { return index[i] < bound; }));
}

Value Script::fresh(Type type, const Shape& shape) {
  const int rank = static_cast<int>(shape.size()), way = between(0, 6);
  const Array wanted = data(type, shape);
  if (rank == 0 && way > 1) return number(type, wanted.values[0]);
  if (way == 2) return symbolic(type, shape);
  if (way == 3 || way == 4) {
    // Memory holds the axes in another order. Either the strides or `permute` puts them right.
    const std::vector<int> order = permutation(rank);
    Shape stored_shape(rank);
    for (int axis = 0; axis < rank; ++axis) stored_shape[order[axis]] = shape[axis];
    const auto ordered = [&](const std::vector<int>& stored) {
      std::vector<int> list;
      for (const int axis : order) list.push_back(stored[axis]);
      return list;
    };
    const Array stored = tabulate(type, stored_shape, [&](const Index& i) { return wanted[ordered(i)]; });
    if (way == 3) return let(text("permute<", order, ">(", loaded(stored), ")"), wanted);
    const std::string address = input(stored);
    return let(text("load(", address, " + ", indices(shape, ordered(strides_of(stored_shape))), ")"), wanted);
  }
  if (way == 5 && rank < 4 && lanes_in(shape) * 2 <= most_lanes_) {
    // Copies along another axis are reduced away, which leaves each lane in several threads.
    const int axis = between(0, rank), copies = between(2, most_lanes_ / lanes_in(shape));
    const auto copy = [&](const Index& i) { return wanted[erased(i, axis)]; };
    const Value wide = loaded(tabulate(type, inserted(shape, axis, copies), copy));
    // The cast back saturates an f8e5m2's infinity.
    const auto narrowed = [&](const Index& i) { return reference::converted(wanted[i], promoted(type), type); };
    return let(text("cast<", type, ">(max<", axis, ">(", wide, "))"), tabulate(type, shape, narrowed));
  }
  return loaded(wanted);
}

}  // namespace tegula::test
