// The hooks for the matrix instructions, written from the PTX manual's figures rather than from the language's layouts.
// A wgmma happens only when it is waited for, and its operands must not change from its issue until then.
#define TG_DEFINES_HOOKS
#include <array>
#include <bit>
#include <cstring>
#include <tegula/dsl/machine/matrix_simulated.hpp>
#include <vector>

#include "fibres.hpp"
#include "proxies.hpp"
#include "shared_memory.hpp"

namespace tegula::simulator {
namespace {

using detail::Operand;

constexpr int kDepthBytes = 32;

int bytes_of(Operand type) { return type == Operand::kTf32 ? 4 : type <= Operand::kBf16 ? 2 : 1; }

float decode(Operand type, const std::byte* at) {
  unsigned bits = 0;
  std::memcpy(&bits, at, bytes_of(type));
  switch (type) {
    case Operand::kF16:
      return f16::from_bits(bits);
    case Operand::kBf16:
      return bf16::from_bits(bits);
    case Operand::kTf32:
      return std::bit_cast<float>(bits & ~0x1fffU);
    case Operand::kE4M3:
      return f8e4m3::from_bits(bits);
    case Operand::kE5M2:
      return f8e5m2::from_bits(bits);
    case Operand::kS8:
      return static_cast<int8_t>(bits);
    default:
      return static_cast<float>(bits);
  }
}

/// An operand of wgmma in shared memory. Its lines are the left one's rows, or the right one's columns.
struct Matrix {
  Matrix(Operand of_type, uint64_t descriptor, bool is_transposed)
      : type(of_type),
        transposed(is_transposed),
        size(bytes_of(type)),
        start((descriptor & 0x3fff) * 16),
        leading((descriptor >> 16 & 0x3fff) * 16),
        stride((descriptor >> 32 & 0x3fff) * 16),
        span(256 >> (descriptor >> 62)) {
    if (span == 256 || (transposed && size != 2)) fail("wgmma was given a form that is not modelled");
  }

  [[nodiscard]] unsigned address(unsigned line, unsigned k) const {
    const unsigned offset = transposed
                                ? line * size / span * leading + line * size % span + k / 8 * stride + k % 8 * span
                                : line / 8 * stride + line % 8 * span + k * size;
    return swizzled(start + offset, span);
  }

  Operand type;
  bool transposed;
  unsigned size, start, leading, stride, span;
};

/// A warp's operands, which its first thread to arrive decodes for all.
struct Operands {
  using Line = std::array<float, kDepthBytes>;
  std::array<Line, 16> rows;
  std::array<Line, 256> columns;
  unsigned arrived = 0;

  bool is_first() { return arrived++ % kWarp == 0; }

  /// Thread 4 * line + q has bytes 4q to 4q + 3 of each half of a line.
  static Line from_fragments(Operand type, const std::byte* offers, int line, int first_word, int second_word) {
    Line values{};
    for (int byte = 0; byte < kDepthBytes; byte += bytes_of(type)) {
      const std::byte* const offer = offers + (line * 4 + byte % 16 / 4) * kOfferBytes;
      values[byte / bytes_of(type)] = decode(type, offer + (byte < 16 ? first_word : second_word) * 4 + byte % 4);
    }
    return values;
  }

  void rows_from_fragments(Operand type, const std::byte* offers) {
    for (int row = 0; row < 16; ++row) rows[row] = from_fragments(type, offers, row % 8, row / 8, row / 8 + 2);
  }

  static Line from_matrix(const Matrix& matrix, unsigned line) {
    Line values{};
    for (unsigned k = 0; k < kDepthBytes / matrix.size; ++k) {
      values[k] = decode(matrix.type, shared_bytes(matrix.address(line, k), matrix.size));
    }
    return values;
  }

  template <class Sum>
  void add_row(Sum* sums, int row, int count, int depth, bool add) const {
    for (int r = 0; r < count / 4; ++r) {
      const Line& column = columns[r / 2 * 8 + current_thread() % 4 * 2 + r % 2];
      float total = 0;
      for (int k = 0; k < depth; ++k) total += rows[row][k] * column[k];
      sums[r] = (add ? sums[r] : 0) + static_cast<Sum>(total);
    }
  }

  void add_to(Operand type, void* upper, void* lower, int count, bool add) const {
    const int row = current_thread() % kWarp / 4, depth = kDepthBytes / bytes_of(type);
    if (type >= Operand::kS8) {
      add_row(static_cast<int*>(upper), row, count, depth, add);
      add_row(static_cast<int*>(lower), row + 8, count, depth, add);
    } else {
      add_row(static_cast<float*>(upper), row, count, depth, add);
      add_row(static_cast<float*>(lower), row + 8, count, depth, add);
    }
  }
};
thread_local Operands operands;

unsigned first_row() { return current_thread() / kWarp % 4 * 16; }

/// The products that a thread has issued for one commit. A warp's first thread also keeps what their operands held
/// then.
struct InFlight {
  struct Product {
    detail::GroupProduct form;
    detail::LeftFragment fragment;
  };
  struct Piece {
    unsigned address;
    std::array<std::byte, 16> bytes;
  };
  std::vector<Product> products;
  std::vector<Piece> pieces;

  void remember(const Matrix& matrix, unsigned first, unsigned count) {
    for (unsigned line = first; line < first + count; line += matrix.transposed ? 8 : 1) {
      for (unsigned k = 0; k < kDepthBytes / matrix.size; k += matrix.transposed ? 1 : 16 / matrix.size) {
        Piece& piece = pieces.emplace_back(Piece{matrix.address(line, k), {}});
        std::memcpy(piece.bytes.data(), shared_bytes(piece.address, 16), 16);
        check_async_read(piece.address, 16);
      }
    }
  }

  static void carry_out(const Product& product) {
    const detail::GroupProduct& form = product.form;
    const std::byte* const offers = exchange(&product.fragment, sizeof product.fragment);
    if (operands.is_first()) {
      if (form.fragment != nullptr) {
        operands.rows_from_fragments(form.type, offers);
      } else {
        const Matrix left(form.type, form.left, form.left_transposed);
        for (int row = 0; row < 16; ++row) operands.rows[row] = Operands::from_matrix(left, first_row() + row);
      }
      const Matrix right(form.type, form.right, form.right_transposed);
      for (int n = 0; n < form.columns; ++n) operands.columns[n] = Operands::from_matrix(right, n);
    }
    operands.add_to(form.type, form.upper, form.lower, form.columns, form.add);
  }
};
/// The oldest first. The last is not yet committed.
std::vector<InFlight>& commits_of(int thread) {
  std::vector<InFlight>& commits = of_member<std::array<std::vector<InFlight>, kMostThreads>>().at(thread);
  if (commits.empty()) commits.emplace_back();
  return commits;
}

}  // namespace

void end_products() {
  for (int thread = 0; thread < thread_count(); ++thread) {
    if (commits_of(thread).size() > 1 || !commits_of(thread).back().products.empty())
      fail("a program ended with a wgmma in flight");
  }
}

}  // namespace tegula::simulator

namespace tegula::detail {

using namespace simulator;

void tegula_simulator_load_matrices(unsigned* to, unsigned row, bool transpose) {
  if (row % 16 != 0) fail("ldmatrix was given a misaligned row");
  const std::byte* const offers = exchange(shared_bytes(row, 16), 16);
  note_thread_access(row, false);
  const int group = current_thread() % kWarp / 4, pair = current_thread() % 4 * 2;
  for (int matrix = 0; matrix < 4; ++matrix) {
    std::array<uint16_t, 2> halves{};
    for (int half = 0; half < 2; ++half) {
      const int i = transpose ? pair + half : group, j = transpose ? group : pair + half;
      std::memcpy(&halves[half], offers + (8 * matrix + i) * kOfferBytes + 2 * j, 2);
    }
    to[matrix] = std::bit_cast<unsigned>(halves);
  }
}

void tegula_simulator_warp_multiply(Operand type, void* upper, void* lower, const unsigned* a, const unsigned* b) {
  const std::array words{a[0], a[1], a[2], a[3], b[0], b[1]};
  const std::byte* const offers = exchange(words.data(), sizeof words);
  if (operands.is_first()) {
    operands.rows_from_fragments(type, offers);
    for (int n = 0; n < 8; ++n) operands.columns[n] = Operands::from_fragments(type, offers, n, 4, 5);
  }
  operands.add_to(type, upper, lower, 8, true);
}

void tegula_simulator_multiply_doubles(double* upper, double* lower, const DepthPair* own) {
  const std::byte* const offers = exchange(own, 3 * sizeof *own);
  const auto pair_of = [&](int thread, int operand) {
    DepthPair pair{};
    std::memcpy(&pair, offers + thread * kOfferBytes + operand * sizeof pair, sizeof pair);
    return pair;
  };
  for (int i = 0; i < 16; ++i) {
    const int half = i / 8, column = i / 4 % 2, quarter = i % 4;
    const DepthPair left = pair_of(current_thread() % kWarp / 4 * 4 + quarter, half);
    const DepthPair right = pair_of((current_thread() % 4 * 2 + column) * 4 + quarter, 2);
    (half == 0 ? upper : lower)[column] += left.first * right.first + left.second * right.second;
  }
}

void tegula_simulator_group_barrier() { meet(4 * kWarp); }

void tegula_simulator_group_multiply(const GroupProduct* product) {
  InFlight& mine = commits_of(current_thread()).back();
  mine.products.push_back({*product, product->fragment != nullptr ? *product->fragment : LeftFragment{}});
  if (current_thread() % kWarp != 0) return;
  if (product->fragment == nullptr)
    mine.remember({product->type, product->left, product->left_transposed}, first_row(), 16);
  mine.remember({product->type, product->right, product->right_transposed}, 0, product->columns);
}

void tegula_simulator_commit_products() { commits_of(current_thread()).emplace_back(); }

void tegula_simulator_wait_for_products(int left) {
  std::vector<InFlight>& commits = commits_of(current_thread());
  if (!commits.back().products.empty()) fail("a wgmma is waited for before it is committed");
  note_progress();
  wait_for_others();
  for (; std::ssize(commits) > left + 1; commits.erase(commits.begin())) {
    for (const InFlight::Piece& piece : commits[0].pieces) {
      if (std::memcmp(piece.bytes.data(), shared_bytes(piece.address, 16), 16) != 0) {
        fail("an operand of wgmma is written while the tensor cores may be reading it");
      }
    }
    for (const InFlight::Product& product : commits[0].products) InFlight::carry_out(product);
  }
}

}  // namespace tegula::detail
