#include "script.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace tegula::test {
namespace {

constexpr char kUntouched = 0x55;

int padded_lanes(const Shape& shape) {
  int lanes = 1;
  for (const int extent : shape) lanes *= static_cast<int>(std::bit_ceil(static_cast<unsigned>(extent)));
  return lanes;
}

std::string literal(Type type, Number x) {
  if (!is_floating(type)) return text(type, "(", std::to_string(bits_of(x)), "UL)");
  if (std::isnan(x)) return text(type, "(bitcast<float>(-1))");
  if (std::isinf(x)) return text(type, x < 0 ? "(-" : "(", "infinity<float>)");
  char digits[32];
  std::snprintf(digits, sizeof digits, "%a", static_cast<double>(x));
  return text(type, "(", std::string(digits), ")");
}

}  // namespace

Type Script::type_in(Types types) {
  // The commonest types come up more often, which also lets operands of one type meet.
  const Type common = one_in(2) ? Type::I32 : Type::F32;
  if (one_in(3) && (types & only(common)) != 0) return common;
  for (;;) {
    const auto type = static_cast<Type>(between(1, static_cast<int>(Type::F64)));
    if ((types & only(type)) != 0) return type;
  }
}

Shape Script::shape(int least_rank, int most_rank) {
  const int rank = one_in(3) ? between(least_rank, most_rank) : std::clamp(between(1, 2), least_rank, most_rank);
  const int most_bits = std::countr_zero(static_cast<unsigned>(most_lanes_));
  const int bits = between(one_in(3) ? 0 : most_bits - 3, most_bits);
  std::vector<int> cuts = {0, bits};
  for (int axis = 1; axis < rank; ++axis) cuts.push_back(between(0, bits));
  std::sort(cuts.begin(), cuts.end());
  Shape extents;
  for (int axis = 0; axis < rank; ++axis) {
    const int padded = 1 << (cuts[axis + 1] - cuts[axis]);
    extents.push_back(one_in(3) ? between(padded / 2 + 1, padded) : padded);
  }
  return extents;
}

std::vector<int> Script::permutation(int count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < count; ++i) std::swap(order[i], order[between(0, i)]);
  return order;
}

Array Script::data(Type type, const Shape& shape) {
  const bool any_bits = one_in(6), positive = one_in(2);
  return tabulate(type, shape, [&](const Index&) -> Number {
    if (type == Type::Boolean) return between(0, 1);
    if (any_bits) return decoded(random_.bits(), type);
    const int sign = positive || one_in(2) ? 1 : -1;
    if (is_floating(type)) return converted(sign * between(1, 200) / 4.0L, Type::F64, type);
    return between(positive ? 1 : 0, 100) * (is_signed(type) ? sign : 1);
  });
}

Value Script::number(Type type, Number x) {
  const bool hidden = one_in(2);
  const std::string name =
      hidden ? text(type, "(zero == 0 ? ", literal(type, x), " : ", type, "(1))") : literal(type, x);
  return {{type, {}, {x}}, name};
}

void Script::require_small(const Shape& shape) const {
  if (shape.size() > 4 || padded_lanes(shape) > 2 * most_lanes_) throw Unspecified{};
}

Value Script::let(const std::string& expression, const Array& value) {
  require_small(value.shape);
  const std::string name = new_name();
  line(text("const auto ", name, " = ", expression, "; EXPECT(", name, ", ", value.type, ", ", value.shape, ");"));
  // Whether a tile of doubles widens floats depends on how it was made, which the reference does not follow.
  if (value.type == Type::F64) return {value, text("cast<double>(", name, ")")};
  return {value, name};
}

void Script::result(const std::string& expression, const Array& value) { results_.push_back(let(expression, value)); }

std::size_t Script::place(std::vector<char>& memory, const Array& contents) {
  const std::size_t bytes = size_of(contents.type);
  const std::size_t offset = (memory.size() / 16 + 1) * 16 + (one_in(5) ? bytes * between(1, 3) : 0);
  memory.resize(offset + bytes * contents.values.size() + 16, kUntouched);
  for (std::size_t i = 0; i < contents.values.size(); ++i) {
    const std::uint64_t code = encoded(contents.values[i], contents.type);
    std::memcpy(&memory[offset + i * bytes], &code, bytes);
  }
  return offset;
}

std::string Script::input(const Array& contents) {
  return text("reinterpret_cast<const ", contents.type, "*>(in + ", place(kernel_.in, contents), ")");
}

std::string Script::output(const Array& before, const Array& after, const std::string& what) {
  const std::size_t offset = place(kernel_.out, before);
  kernel_.expectations.push_back({offset, after, what});
  return text("reinterpret_cast<", before.type, "*>(out + ", offset, ")");
}

void Script::add(void (*operation)(Script&)) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const GeneratedKernel before = kernel_;
    const std::size_t results = results_.size();
    try {
      operation(*this);
      return;
    } catch (const Unspecified&) {
      kernel_ = before;
      results_.resize(results);
    }
  }
  throw std::logic_error("an operation never has a specified result");
}

GeneratedKernel Script::finish() {
  for (const Value& value : results_) {
    const Array before = tabulate(value.type, value.shape, [&](const Index& i) { return value[i] == 1 ? 0 : 1; });
    const std::string address = output(before, value, value.name);
    line(text("store(", address, " + ", indices(value.shape, strides_of(value.shape)), ", ", value, ");"));
  }
  return kernel_;
}

Value Script::operand(Types types, int least_rank, int most_rank) {
  if (!results_.empty() && !one_in(8)) {
    const Value latest = results_.back();
    if (latest.rank() >= least_rank && latest.rank() <= most_rank) {
      if ((types & only(latest.type)) != 0) return latest;
      const Type type = type_in(types);
      return let(text("cast<", type, ">(", latest, ")"), converted(latest, type));
    }
  }
  const Type type = type_in(types);
  return fresh(type, shape(least_rank, most_rank));
}

Value Script::partner(Types types, const Shape& shape) {
  for (const Value& earlier : results_) {
    const bool fits = can_broadcast(earlier.shape, shape) && joint_shape(earlier.shape, shape) == shape;
    if (fits && (types & only(earlier.type)) != 0 && one_in(2)) return earlier;
  }
  Shape smaller = shape;
  if (one_in(2)) {
    smaller.erase(smaller.begin(), smaller.begin() + (one_in(2) ? between(0, static_cast<int>(shape.size())) : 0));
    for (int& extent : smaller) extent = one_in(2) ? 1 : extent;
  }
  return fresh(type_in(types), smaller);
}

}  // namespace tegula::test
