// Masked loads, stores and atomics, through every kind of address.
#include <algorithm>
#include <cmath>
#include <utility>

#include "script.hpp"

namespace tegula::test {
namespace {

/// Distinct offsets: rows with gaps, any order of axes, rows picked by a tile, or each lane on its own.
Value distinct_offsets(Script& s, const Shape& shape) {
  const int rank = static_cast<int>(shape.size()), way = s.between(0, 5);
  const auto shuffled = [&](const Shape& of) {
    const std::vector<int> order = s.permutation(lanes_in(of));
    return s.loaded({Type::I32, of, {order.begin(), order.end()}});
  };
  if (way == 0) return shuffled(shape);
  if (way == 1 && rank > 1) {
    const Value rows = shuffled(with(shape, rank - 1, 1));
    const int pitch = shape.back() + s.one_of<int>({0, 1, 4});
    return {tabulate(Type::I32, shape, [&](const Index& i) { return rows[i] * pitch + i.back(); }),
            text("(", rows, " * ", pitch, " + arange<0, ", shape.back(), ">())")};
  }
  std::vector<int> strides(rank);
  const std::vector<int> order = s.permutation(rank);
  int stride = s.one_in(6) ? 2 : 1, base = 0;
  for (int k = rank - 1; k >= 0; --k) {
    const int axis = way == 2 ? order[k] : k;
    const bool backwards = s.one_in(8);
    strides[axis] = backwards ? -stride : stride;
    if (backwards) base += stride * (shape[axis] - 1);
    stride = stride * shape[axis] + s.one_of<int>({0, 0, 1, 16});
  }
  return s.indices(shape, strides, base);
}

Array memory_for(Script& s, Type type, const Array& offsets) {
  return s.data(type, {static_cast<int>(*std::max_element(offsets.values.begin(), offsets.values.end())) + 1});
}

Number& element(Array& memory, Number offset) { return memory.values[static_cast<std::size_t>(offset)]; }

void load(Script& s) {
  const Value offsets = distinct_offsets(s, s.one_in(10) ? Shape{} : s.shape(1, 4)), mask = s.mask(offsets.shape);
  Array memory = memory_for(s, s.type_in(kAnyType), offsets);
  const bool filled = s.one_in(2);
  const Value given = filled ? s.partner(kAnyType, offsets.shape) : s.number(Type::I32, 0);
  const Array fill = converted(given, memory.type);
  const std::string address = s.one_in(3) ? s.output(memory, memory, "memory that is only read") : s.input(memory);
  s.result(text("load(", address, " + ", offsets, ", ", mask, filled ? text(", ", given) : "", ")"),
           tabulate(memory.type, offsets.shape,
                    [&](const Index& i) { return mask[i] != 0 ? element(memory, offsets[i]) : fill[i]; }));
}

/// Other lanes then read the memory back, which needs program order.
void store(Script& s) {
  const Value whole = s.operand(kAnyType), value = s.one_in(4) ? s.partner(kAnyType, whole.shape) : whole;
  const Value offsets = distinct_offsets(s, whole.shape), mask = s.mask(whole.shape);
  const Array before = memory_for(s, s.one_in(2) ? value.type : s.type_in(kAnyType), offsets);
  Array after = before;
  for_each_index(whole.shape, [&](const Index& i) {
    const Number lane = converted(value[i], value.type, after.type);
    if (mask[i] != 0) element(after, offsets[i]) = lane;
  });
  const std::string address = s.output(before, after, "the store of " + value.name);
  s.line(text("store(", address, " + ", offsets, ", ", value, ", ", mask, ");"));
  const int last = after.shape[0] - 1, count = s.between(1, std::min(last + 1, lanes_in(whole.shape)));
  s.result(text("load(", address, " + ", last, " - arange<0, ", count, ">())"),
           tabulate(after.type, {count}, [&](const Index& i) { return after.values[last - i[0]]; }));
}

struct Atomic {
  const char* name;
  Types types;
  Number (*update)(Number old, Number value, Type type);
};

const std::vector<Atomic> kCommutingAtomics = {
    {"atomic_add", kNumbers & ~only(Type::F8E4M3) & ~only(Type::F8E5M2),
     [](Number a, Number b, Type type) {
       if (!is_floating(type)) return wrapped(bits_of(a) + bits_of(b), type);
       // Every order must give one sum.
       if (std::fmod(a, 0.25L) != 0 || std::fmod(b, 0.25L) != 0 || a < 0 || b < 0) throw Unspecified{};
       if (a + b > std::ldexp(0.25L, precision_of(type))) throw Unspecified{};
       return a + b;
     }},
    {"atomic_min", kNumbers, [](Number a, Number b, Type) { return a < b || std::isnan(a) ? a : b; }},
    {"atomic_max", kNumbers, [](Number a, Number b, Type) { return a > b || std::isnan(a) ? a : b; }},
    {"atomic_and", kIntegers, [](Number a, Number b, Type type) { return wrapped(bits_of(a) & bits_of(b), type); }},
    {"atomic_or", kIntegers, [](Number a, Number b, Type type) { return wrapped(bits_of(a) | bits_of(b), type); }},
    {"atomic_xor", kIntegers, [](Number a, Number b, Type type) { return wrapped(bits_of(a) ^ bits_of(b), type); }},
};

std::string order(Script& s) { return s.one_of<std::string>({"", "", "<relaxed>", "<acquire>", "<release>"}); }

/// With distinct addresses the old values are known. With shared ones, only what memory ends as.
void atomic(Script& s, const Atomic& kind, bool shared) {
  const Value value = s.operand(kind.types), mask = s.mask(value.shape);
  Value offsets = distinct_offsets(s, value.shape);
  if (shared) {
    const int bins = s.between(1, lanes_in(value.shape));
    for (Number& offset : offsets.values) offset = std::fmod(offset, bins);
    offsets.name = text(offsets, " % ", bins);
  }
  const Array before = memory_for(s, value.type, offsets);
  Array after = before;
  const Array old = tabulate(value.type, value.shape, [&](const Index& i) -> Number {
    Number& cell = element(after, offsets[i]);
    return mask[i] != 0 ? std::exchange(cell, kind.update(cell, value[i], value.type)) : 0;
  });
  const std::string address = s.output(before, after, text(kind.name, " of ", value));
  const std::string call = text(kind.name, shared && s.one_in(2) ? "<discard>" : order(s), "(", address, " + ", offsets,
                                ", ", value, ", ", mask, ")");
  shared ? s.line(call + ";") : s.result(call, old);
}

void compare_exchange(Script& s) {
  const Value value = s.operand(kIntegers), offsets = distinct_offsets(s, value.shape);
  const Array before = memory_for(s, value.type, offsets);
  Array after = before;
  const Array old = tabulate(value.type, value.shape, [&](const Index& i) { return element(after, offsets[i]); });
  const Value expected =
      s.loaded(tabulate(value.type, value.shape, [&](const Index& i) { return s.one_in(2) ? old[i] : 7; }));
  for_each_index(value.shape, [&](const Index& i) {
    if (expected[i] == old[i]) element(after, offsets[i]) = value[i];
  });
  const std::string address = s.output(before, after, "atomic_cas of " + value.name);
  s.result(text("atomic_cas", order(s), "(", address, " + ", offsets, ", ", expected, ", ", value, ")"), old);
}

void store_and_load_atomically(Script& s) {
  const Value value = s.operand(kNumbers, 0), offsets = distinct_offsets(s, value.shape);
  const Array before = memory_for(s, value.type, offsets);
  Array after = before;
  for_each_index(value.shape, [&](const Index& i) { element(after, offsets[i]) = value[i]; });
  const std::string address = text(s.output(before, after, "atomic_store of " + value.name), " + ", offsets);
  s.line(text("atomic_store", order(s), "(", address, ", ", value, ");"));
  s.result(text("atomic_load", order(s), "(", address, ")"), value);
}

}  // namespace

const std::vector<Operation>& memory_operations() {
  static const std::vector<Operation> operations = {
      {"load", load},
      {"store", store},
      {"atomics on distinct addresses", [](Script& s) { atomic(s, s.one_of(kCommutingAtomics), false); }},
      {"atomics on shared addresses", [](Script& s) { atomic(s, s.one_of(kCommutingAtomics), true); }},
      {"atomic_xchg",
       [](Script& s) {
         atomic(s, {"atomic_xchg", kNumbers, [](Number, Number b, Type) { return b; }}, false);
       }},
      {"atomic_cas", compare_exchange},
      {"atomic_store", store_and_load_atomically},
  };
  return operations;
}

}  // namespace tegula::test
