// A kernel's tile operations as a graph, read from the PTX of its trace.
#pragma once
#include <array>
#include <tegula/dsl/hints.hpp>
#include <tegula/dsl/shape.hpp>
#include <tegula/dsl/trace/operations.hpp>
#include <vector>

#include "ptx/ptx.hpp"

namespace tegula::detail {

inline constexpr int kNoNode = -1;

/// A tile, a plain number that meets one, or an access.
struct Node {
  enum class Kind {
    kOperation,
    kChoice,  // One of its operands, by the way that control has come.
    kOpaque,  // The trace lost sight of it, as in an array that is indexed at run time.
  };

  Kind kind = Kind::kOpaque;
  Operation operation = Operation::kMap;
  std::vector<int> operands = {};  // An operation has three, which may be kNoNode.
  std::vector<int> users = {};
  ElementKind element = ElementKind::kOther;
  int bytes = 0;
  int detail = 0;
  Dims dims = {};
  const Statement* statement = nullptr;  // Null for what is opaque.

  [[nodiscard]] bool is(Operation wanted) const { return kind == Kind::kOperation && operation == wanted; }
  [[nodiscard]] bool is_lanewise() const {
    return kind == Kind::kOperation && operation >= Operation::kPlus && operation <= Operation::kMap;
  }
  /// A load, a fetch or a store of a tile.
  [[nodiscard]] bool is_access() const {
    return dims.rank > 0 && (is(Operation::kLoad) || is(Operation::kFetch) || is(Operation::kStore));
  }
  [[nodiscard]] bool is_in_shared() const { return is(Operation::kFetch) || is(Operation::kResident); }
  /// A fetch that is a pipeline's, and not `in_shared`'s.
  [[nodiscard]] bool is_pipelined() const { return is(Operation::kFetch) && operands[2] != kNoNode; }
  [[nodiscard]] bool is_integer() const { return element == ElementKind::kSigned || element == ElementKind::kUnsigned; }
  [[nodiscard]] int bits() const { return dims.shift(4); }
  /// Whether it extends along more than one axis.
  [[nodiscard]] bool is_matrix() const;
  [[nodiscard]] bool has_shape_of(const Node& other) const;
  [[nodiscard]] std::vector<int> shape() const;
  /// Of an access, a product, or a `zeros` or `full`. It is 0 if the call has none.
  [[nodiscard]] int site() const;
};

struct Trace {
  explicit Trace(const Ptx& traced);

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
  const Node& operator[](int node) const { return nodes[node]; }
  [[nodiscard]] int loop_depth(int node) const;

  const Ptx& ptx;
  std::vector<Node> nodes;  // The operations come first, in the text's order.
};

}  // namespace tegula::detail
