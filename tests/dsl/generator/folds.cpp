// Reductions and scans.
#include <cmath>

#include "script.hpp"

namespace tegula::test {
namespace {

using Run = std::vector<Number>;

/// The first `count` lanes of the line along `axis` through `index`.
Run line_through(const Array& a, const Index& index, int axis, int count) {
  Run run;
  Index at = index;
  for (at[axis] = 0; at[axis] < count; ++at[axis]) run.push_back(a[at]);
  return run;
}

/// Where a reduction goes: everywhere, or along an axis that it drops or keeps.
class Direction {
 public:
  Direction(Script& s, int rank) : axis_(s.between(-1, rank - 1)), keep_(s.one_in(3)) {
    if (axis_ >= 0) arguments = text("<", s.one_in(3) ? axis_ - rank : axis_, keep_ ? ", keep>" : ">");
  }

  [[nodiscard]] Array fold(const Array& a, Type type, const std::function<Number(const Run&)>& f) const {
    if (axis_ < 0) return {type, {}, {f(a.values)}};
    Array kept = tabulate(type, with(a.shape, axis_, 1),
                          [&](const Index& i) { return f(line_through(a, i, axis_, a.shape[axis_])); });
    if (!keep_) kept.shape = erased(kept.shape, axis_);
    return kept;
  }

  std::string arguments;

 private:
  int axis_;
  bool keep_;
};

/// Throws unless every order of adding these gives one result.
void require_exact_sums(const Run& run, Type type) {
  Number bound = 0;
  for (const Number x : run) {
    if (std::fmod(x, 0.0625L) != 0) throw Unspecified{};
    bound += std::abs(x);
  }
  if (is_floating(type) && bound >= std::ldexp(0.0625L, precision_of(type))) throw Unspecified{};
  if (is_signed(type)) exactly(bound, type);
}

Number total(const Run& run, Type type) {
  Number sum = 0;
  for (const Number x : run) {
    sum = is_floating(type) || is_signed(type) ? sum + x : wrapped(bits_of(sum) + bits_of(x), type);
  }
  return sum;
}

/// The first NaN, else the first of the greatest or least.
std::size_t extreme(const Run& run, bool greatest) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < run.size() && !std::isnan(run[best]); ++i) {
    if (std::isnan(run[i]) || (greatest ? run[i] > run[best] : run[i] < run[best])) best = i;
  }
  return best;
}

/// The result has the operand's promoted type, unless `type` says otherwise.
void reduction(Script& s, const std::string& name, Type type, Number (*f)(const Run&, Type)) {
  const Value a = s.operand(kAnyType);
  const Direction direction(s, a.rank());
  s.result(text(name, direction.arguments, "(", a, ")"),
           direction.fold(a, type == Type::Other ? promoted(a.type) : type,
                          [&](const Run& run) { return f(run, promoted(a.type)); }));
}

/// Random masks would nearly always give one answer, so these have few exceptions.
void quantifier(Script& s, bool all) {
  const Value a = s.operand(kNumbers), needle = s.number(a.type, s.one_of(a.values));
  const Direction direction(s, a.rank());
  s.result(text(all ? "all" : "any", direction.arguments, "(", a, all ? " != " : " == ", needle, ")"),
           direction.fold(a, Type::Boolean, [&](const Run& run) {
             for (const Number x : run) {
               if (x == needle.values[0]) return !all;
             }
             return all;
           }));
}

void reduce(Script& s) {
  const Value a = s.operand(kIntegers);
  const Direction direction(s, a.rank());
  s.result(text("reduce", direction.arguments, "([](auto x, auto y) { return x ^ y; }, ", a, ")"),
           direction.fold(a, promoted(a.type), [&](const Run& run) {
             std::uint64_t bits = 0;
             for (const Number x : run) bits ^= bits_of(x);
             return wrapped(bits, promoted(a.type));
           }));
}

void reduce_pairs(Script& s) {
  const Value a = s.operand(kNumbers), b = s.partner(only(Type::U32) | only(Type::U64), a.shape);
  const Direction direction(s, a.rank());
  const std::string most = s.new_name(), sum = s.new_name();
  s.line(text("const auto [", most, ", ", sum, "] = reduce", direction.arguments,
              "([](auto p, auto q) { auto [a, b] = p; auto [c, d] = q; return tuple(max(a, c), b + d); }, ", a, ", ", b,
              ");"));
  s.result(most, direction.fold(a, promoted(a.type), [](const Run& run) { return run[extreme(run, true)]; }));
  s.result(sum, direction.fold(tabulate(b.type, a.shape, [&](const Index& i) { return b[i]; }), b.type,
                               [&](const Run& run) { return total(run, b.type); }));
}

/// f(result so far, index) along an axis, from `start`.
Array scanned(Type type, const Shape& shape, int axis, Number start,
              const std::function<Number(Number, const Index&)>& f) {
  Array result{type, shape, {}};
  const int stride = strides_of(shape)[axis];
  for_each_index(shape, [&](const Index& i) {
    result.values.push_back(f(i[axis] == 0 ? start : result.values[result.values.size() - stride], i));
  });
  return result;
}

void cumsum(Script& s) {
  const Value a = s.operand(kAnyType);
  const int axis = s.between(0, a.rank() - 1);
  const Type type = promoted(a.type);
  require_exact_sums(a.values, type);
  s.result(text("cumsum", axis == 0 ? "" : text("<", axis, ">"), "(", a, ")"),
           scanned(type, a.shape, axis, 0, [&](Number sum, const Index& i) {
             return total({sum, a[i]}, type);
           }));
}

void cumprod(Script& s) {
  const Value a = s.operand(only(Type::U32) | only(Type::U64));
  const int axis = s.between(0, a.rank() - 1);
  s.result(text("cumprod<", axis, ">(", a, " | 1)"), scanned(a.type, a.shape, axis, 1, [&](Number x, const Index& i) {
             return wrapped(bits_of(x) * (bits_of(a[i]) | 1), a.type);
           }));
}

/// "The latest lane over 20" is associative, and shows whether the operands are in order.
void scan(Script& s) {
  const Value a = s.operand(kNumbers);
  const int axis = s.between(0, a.rank() - 1);
  s.result(text("scan<", axis - a.rank(), ">([](auto x, auto y) { return y > 20 ? y : x; }, ", a, ")"),
           scanned(a.type, a.shape, axis, 0,
                   [&](Number x, const Index& i) { return i[axis] == 0 || a[i] > 20 ? a[i] : x; }));
}

/// The linear recurrence h = a * h + b.
void scan_pairs(Script& s) {
  const Value b = s.operand(only(Type::U32)), a = s.partner(only(Type::U32), b.shape);
  const int axis = s.between(0, b.rank() - 1);
  const std::string unused = s.new_name(), state = s.new_name();
  s.line(text("const auto [", unused, ", ", state, "] = scan<", axis,
              ">([](auto p, auto q) { auto [a, b] = p; auto [c, d] = q; return tuple(a * c, b * c + d); }, ", a,
              " | 1, ", b, ");"));
  s.result(state, scanned(b.type, b.shape, axis, 0, [&](Number h, const Index& i) {
             return wrapped((bits_of(a[i]) | 1) * bits_of(h) + bits_of(b[i]), b.type);
           }));
}

Number exact_total(const Run& run, Type type) {
  require_exact_sums(run, type);
  return total(run, type);
}
template <bool GREATEST>
Number value_of_extreme(const Run& run, Type /*type*/) {
  return run[extreme(run, GREATEST)];
}
template <bool GREATEST>
Number place_of_extreme(const Run& run, Type /*type*/) {
  return extreme(run, GREATEST);
}

}  // namespace

const std::vector<Operation>& fold_operations() {
  static const std::vector<Operation> operations = {
      {"sum", [](Script& s) { reduction(s, "sum", Type::Other, exact_total); }},
      {"min of a tile", [](Script& s) { reduction(s, "min", Type::Other, value_of_extreme<false>); }},
      {"max of a tile", [](Script& s) { reduction(s, "max", Type::Other, value_of_extreme<true>); }},
      {"argmin", [](Script& s) { reduction(s, "argmin", Type::I32, place_of_extreme<false>); }},
      {"argmax", [](Script& s) { reduction(s, "argmax", Type::I32, place_of_extreme<true>); }},
      {"any", [](Script& s) { quantifier(s, false); }},
      {"all", [](Script& s) { quantifier(s, true); }},
      {"reduce", reduce},
      {"reduce pairs", reduce_pairs},
      {"cumsum", cumsum},
      {"cumprod", cumprod},
      {"scan", scan},
      {"scan pairs", scan_pairs},
  };
  return operations;
}

}  // namespace tegula::test
