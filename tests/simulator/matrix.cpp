// The hooks for the matrix instructions, written from the PTX manual's figures rather than from the language's layouts.
#define TG_DEFINES_HOOKS
#include <array>
#include <bit>
#include <cstring>
#include <tegula/dsl/machine/matrix_simulated.hpp>

#include "fibres.hpp"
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

  static Line from_descriptor(Operand type, uint64_t descriptor, bool transposed, unsigned line) {
    const auto field = [&](int shift) { return static_cast<unsigned>(descriptor >> shift & 0x3fff) * 16; };
    const unsigned start = field(0), leading = field(16), stride = field(32), span = 256 >> (descriptor >> 62);
    const unsigned size = bytes_of(type);
    if (span == 256 || (transposed && size != 2)) fail("wgmma was given a form that is not modelled");
    Line values{};
    for (unsigned k = 0; k < kDepthBytes / size; ++k) {
      const unsigned offset = transposed
                                  ? line * size / span * leading + line * size % span + k / 8 * stride + k % 8 * span
                                  : line / 8 * stride + line % 8 * span + k * size;
      values[k] = decode(type, shared_bytes(swizzled(start + offset, span), size));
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

}  // namespace
}  // namespace tegula::simulator

namespace tegula::detail {

using namespace simulator;

void tegula_simulator_load_matrices(unsigned* to, unsigned row, bool transpose) {
  if (row % 16 != 0) fail("ldmatrix was given a misaligned row");
  const std::byte* const offers = exchange(shared_bytes(row, 16), 16);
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

void tegula_simulator_group_barrier() { meet(4 * kWarp); }

void tegula_simulator_group_multiply(const GroupProduct* product) {
  const LeftFragment fragment = product->fragment != nullptr ? *product->fragment : LeftFragment{};
  const std::byte* const offers = exchange(&fragment, sizeof fragment);
  if (operands.is_first()) {
    if (product->fragment != nullptr) operands.rows_from_fragments(product->type, offers);
    for (int row = 0; row < 16 && product->fragment == nullptr; ++row) {
      operands.rows[row] = Operands::from_descriptor(product->type, product->left, product->left_transposed,
                                                     current_thread() / kWarp % 4 * 16 + row);
    }
    for (int n = 0; n < product->columns; ++n) {
      operands.columns[n] = Operands::from_descriptor(product->type, product->right, product->right_transposed, n);
    }
  }
  operands.add_to(product->type, product->upper, product->lower, product->columns, product->add);
}

}  // namespace tegula::detail
