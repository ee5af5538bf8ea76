// Operations that move lanes.
#include <cmath>

#include "script.hpp"

namespace tegula::test {
namespace {

/// An axis as a user may write it: from the first, or negative from the last.
int written(Script& s, int axis, int rank) { return s.one_in(3) ? axis - rank : axis; }

void expand_dims(Script& s) {
  const Value a = s.operand(kAnyType, 1, 3);
  const bool as_column = a.rank() == 1 && s.one_in(2);
  const int axis = as_column ? 1 : s.between(0, a.rank());
  s.result(as_column ? text("column(", a, ")") : text("expand_dims<", written(s, axis, a.rank() + 1), ">(", a, ")"),
           {a.type, inserted(a.shape, axis, 1), a.values});
}

void broadcast(Script& s) {
  const Value model = s.operand(kAnyType), a = s.partner(kAnyType, model.shape);
  s.result(text("broadcast<", model.shape, ">(", a, ")"),
           tabulate(a.type, model.shape, [&](const Index& i) { return a[i]; }));
}

void reshape(Script& s) {
  const Value a = s.operand(kAnyType);
  Shape shape(s.between(1, 4), 1);
  int left = lanes_in(a.shape);
  for (int factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor) shape[s.between(0, static_cast<int>(shape.size()) - 1)] *= factor;
  }
  s.result(text(shape.size() == 1 ? "ravel" : text("reshape<", shape, ">"), "(", a, ")"), {a.type, shape, a.values});
}

Array permuted(const Array& a, const std::vector<int>& order) {
  Shape shape;
  for (const int axis : order) shape.push_back(a.shape[axis]);
  return tabulate(a.type, shape, [&](const Index& i) {
    Index from(i.size());
    for (int axis = 0; axis < a.rank(); ++axis) from[order[axis]] = i[axis];
    return a[from];
  });
}

void permute(Script& s) {
  const Value a = s.operand(kAnyType, 2);
  const std::vector<int> order = s.permutation(a.rank());
  s.result(text("permute<", order, ">(", a, ")"), permuted(a, order));
}

void trans(Script& s) {
  const Value a = s.operand(kAnyType, 2);
  std::vector<int> order = {0, 1, 2, 3};
  order.resize(a.rank());
  std::swap(order[a.rank() - 1], order[a.rank() - 2]);
  s.result(text("trans(", a, ")"), permuted(a, order));
}

void flip(Script& s) {
  const Value a = s.operand(kAnyType);
  const int axis = s.between(0, a.rank() - 1);
  s.result(text("flip<", written(s, axis, a.rank()), ">(", a, ")"),
           tabulate(a.type, a.shape, [&](const Index& i) { return a[with(i, axis, a.shape[axis] - 1 - i[axis])]; }));
}

void slice(Script& s) {
  const Value a = s.operand(kAnyType);
  const int axis = s.between(0, a.rank() - 1), extent = a.shape[axis];
  int low = s.between(0, extent - 1), count = s.between(1, extent - low);
  if (s.one_in(2)) {  // an aligned power of two, which stays in registers
    count = 1 << std::ilogb(count);
    low -= low % count;
  }
  s.result(
      text("slice<", written(s, axis, a.rank()), ", ", low, ", ", low + count, ">(", a, ")"),
      tabulate(a.type, with(a.shape, axis, count), [&](const Index& i) { return a[with(i, axis, i[axis] + low)]; }));
}

Array lanes_at(const Array& a, int axis, int where) {
  return tabulate(a.type, erased(a.shape, axis), [&](const Index& i) { return a[inserted(i, axis, where)]; });
}

void at(Script& s) {
  const Value a = s.operand(kAnyType);
  const int axis = s.between(0, a.rank() - 1), where = s.between(0, a.shape[axis] - 1);
  s.result(text("at<", written(s, axis, a.rank()), ", ", where, ">(", a, ")"), lanes_at(a, axis, where));
}

void concat(Script& s) {
  const Value a = s.operand(kAnyType);
  const int axis = s.between(0, a.rank() - 1), seam = a.shape[axis];
  const Value b = s.fresh(a.type, with(a.shape, axis, s.one_in(2) ? seam : s.between(1, seam + 3)));
  s.result(text("concat<", written(s, axis, a.rank()), ">(", a, ", ", b, ")"),
           tabulate(a.type, with(a.shape, axis, seam + b.shape[axis]),
                    [&](const Index& i) { return i[axis] < seam ? a[i] : b[with(i, axis, i[axis] - seam)]; }));
}

void shift(Script& s) {
  const Value a = s.operand(kAnyType), fill = s.fresh(s.type_in(kAnyType), {});
  const int axis = s.between(0, a.rank() - 1), extent = a.shape[axis];
  const int by = s.one_in(2) ? s.between(-2, 2) : s.between(-extent, extent);
  const Number edge = converted(fill.values[0], fill.type, a.type);
  s.result(text("shift<", written(s, axis, a.rank()), ", ", by, ">(", a, ", ", fill, ")"),
           tabulate(a.type, a.shape, [&](const Index& i) {
             const int from = i[axis] - by;
             return from >= 0 && from < extent ? a[with(i, axis, from)] : edge;
           }));
}

void join(Script& s) {
  const Value a = s.operand(kAnyType, 1, 3), b = s.partner(only(a.type), a.shape);
  s.result(text("join(", a, ", ", b, ")"), tabulate(a.type, inserted(a.shape, a.rank(), 2), [&](const Index& i) {
             return (i.back() == 0 ? a : b)[erased(i, a.rank())];
           }));
}

void interleave(Script& s) {
  const Value a = s.operand(kAnyType), b = s.partner(only(a.type), a.shape);
  const int last = a.rank() - 1;
  s.result(text("interleave(", a, ", ", b, ")"),
           tabulate(a.type, with(a.shape, last, 2 * a.shape[last]),
                    [&](const Index& i) { return (i[last] % 2 == 0 ? a : b)[with(i, last, i[last] / 2)]; }));
}

void split(Script& s) {
  Shape shape = s.shape(1, 4);
  shape.back() = 2;
  const Value a = s.fresh(s.type_in(kAnyType), shape);
  const std::string first = s.new_name(), second = s.new_name();
  s.line(text("const auto [", first, ", ", second, "] = split(", a, ");"));
  s.result(first, lanes_at(a, a.rank() - 1, 0));
  s.result(second, lanes_at(a, a.rank() - 1, 1));
}

void gather(Script& s) {
  const Value a = s.operand(kAnyType);
  const int axis = s.between(0, a.rank() - 1), extent = a.shape[axis];
  Shape wanted = a.shape;
  for (int& each : wanted) each = s.one_in(4) ? 1 : each == 1 ? s.between(1, 4) : each;
  wanted[axis] = s.between(1, extent + 2);
  const Value raw = s.fresh(s.type_in(only(Type::U16) | only(Type::I32) | only(Type::I64)), wanted);
  const auto lane = [&](const Index& i) {
    return a[with(i, axis, static_cast<int>(bits_of(raw[i]) & 0xffff) % extent)];
  };
  s.result(text("gather<", written(s, axis, a.rank()), ">(", a, ", (", raw, " & 0xffff) % ", extent, ")"),
           tabulate(a.type, joint_shape(with(a.shape, axis, 1), wanted), lane));
}

}  // namespace

const std::vector<Operation>& shape_operations() {
  static const std::vector<Operation> operations = {
      {"expand_dims", expand_dims},
      {"broadcast", broadcast},
      {"reshape", reshape},
      {"permute", permute},
      {"trans", trans},
      {"flip", flip},
      {"slice", slice},
      {"at", at},
      {"concat", concat},
      {"shift", shift},
      {"join", join},
      {"interleave", interleave},
      {"split", split},
      {"gather", gather},
  };
  return operations;
}

}  // namespace tegula::test
