// A random kernel in the making. Each line that is written is also worked out on plain arrays.
#pragma once
#include <string>
#include <vector>

#include "../reference/array.hpp"
#include "../text.hpp"
#include "support/random.hpp"

namespace tegula::test {

using namespace reference;

/// An expression of the kernel, and what it should be.
struct Value : Array {
  std::string name;
};
inline std::string spelled(const Value& value) { return value.name; }

/// Sets of element types, a bit for each.
using Types = unsigned;
constexpr Types only(Type type) { return 1U << static_cast<int>(type); }
constexpr Types kMasks = only(Type::Boolean);
constexpr Types kIntegers = only(Type::F8E4M3) - only(Type::I8);
constexpr Types kFloats = 2 * only(Type::F64) - only(Type::F8E4M3);
constexpr Types kNumbers = kIntegers | kFloats;
constexpr Types kAnyType = kNumbers | kMasks;

/// The kernel is `void (const char* in, char* out, int zero)`.
struct GeneratedKernel {
  struct Expectation {
    std::size_t offset;
    Array contents;
    std::string what;
  };

  std::string body;
  std::vector<char> in, out;
  std::vector<Expectation> expectations;
};

class Script {
 public:
  Script(std::uint64_t seed, int most_lanes) : random_(seed), most_lanes_(most_lanes) {}

  int between(int low, int high) { return static_cast<int>(random_.integer(low, high)); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }
  Type type_in(Types types);
  Shape shape(int least_rank, int most_rank);
  std::vector<int> permutation(int count);
  /// Mostly small values, whose sums are exact.
  Array data(Type type, const Shape& shape);

  /// The latest result if it suits, else a new tile.
  Value operand(Types types, int least_rank = 1, int most_rank = 4);
  /// A tile or plain number that broadcasts to `shape`.
  Value partner(Types types, const Shape& shape);
  /// A tile made in one of the ways that give different layouts, or none.
  Value fresh(Type type, const Shape& shape);
  Value loaded(const Array& contents);
  /// base + the sum of stride * coordinate.
  Value indices(const Shape& shape, const std::vector<int>& strides, int base = 0);
  Value mask(const Shape& shape);
  /// A literal, or the same number hidden from the compiler.
  Value number(Type type, Number x);

  void line(const std::string& statement) { kernel_.body += "  " + statement + "\n"; }
  std::string new_name() { return text("v", ++names_); }
  /// Declares a variable, and asserts its type and shape.
  Value let(const std::string& expression, const Array& value);
  /// The same, for what the next operation may take and the kernel must store.
  void result(const std::string& expression, const Array& value);

  /// An address, of any alignment, where these elements lie.
  std::string input(const Array& contents);
  std::string output(const Array& before, const Array& after, const std::string& what);

  /// Adds an operation, drawing again while its result would be unspecified.
  void add(void (*operation)(Script&));
  GeneratedKernel finish();

 private:
  std::size_t place(std::vector<char>& memory, const Array& contents);
  Value symbolic(Type type, const Shape& shape);
  void require_small(const Shape& shape) const;

  Random random_;
  int most_lanes_;
  int names_ = 0;
  GeneratedKernel kernel_;
  std::vector<Value> results_;
};

struct Operation {
  const char* name;
  void (*write)(Script&);
};

const std::vector<Operation>& lanewise_operations();
const std::vector<Operation>& shape_operations();
const std::vector<Operation>& fold_operations();
const std::vector<Operation>& memory_operations();

}  // namespace tegula::test
