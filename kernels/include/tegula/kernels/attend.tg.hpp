// One tile of queries passes over its keys: the loop that every forward kernel of attention shares.
#pragma once
#include "interval.tg.hpp"
#include "running_softmax.tg.hpp"

namespace tegula::kernels {

/// The variant that has no functions.
struct PlainAttention {};

/// Which scores a variant's function is asked about. The members broadcast against each other.
template <class Head, class Query, class Key>
struct ScorePlace {
  int sequence;
  Head head;
  Query query;
  Key key;
};
using BlockPlace = ScorePlace<Interval, Interval, Interval>;

template <class Variant>
concept HasMask = requires(const Variant& variant, BlockPlace at) {
  variant.sees(at);
};
template <class Variant>
concept HasScore = requires(const Variant& variant, ScorePlace<int, int, int> at) {
  variant.score(0.0F, at);
};
template <class Variant>
concept HasSink = requires(const Variant& variant) {
  variant.sink(0);
};

/// For the host, which picks the tiles.
template <class Variant>
struct VariantTraits {
  enum { kHasMask = HasMask<Variant> };
};

/// A query's position among the keys is its number plus this. The last query is level with the last key.
template <bool CAUSAL>
int first_position(int queries, int keys) {
  return CAUSAL ? keys - queries : max(0, keys - queries);
}

/// The blocks of BN keys that some query of a tile sees, among every `stride`-th from `first` on.
template <int BN, bool CAUSAL, class Variant>
struct SeenBlocks {
  const Variant& variant;
  int sequence, keys;
  Interval heads, positions;
  int first, stride;
  int end = cdiv(CAUSAL ? min(keys, int(positions.high) + 1) : keys, BN);
  int block = first - stride;
  bool unmasked = true, rest_is_unmasked = !HasMask<Variant>;

  Verdict judge(int first_key, int last_key) const {
    const Interval queries(max(0, positions.low), max(0, positions.high));
    if constexpr (HasMask<Variant>) return variant.sees(BlockPlace{sequence, heads, queries, {first_key, last_key}});
    return true;
  }

  /// Of the next `count` blocks from `block` on, and the keys between them.
  Verdict judge_next(int count) const {
    return judge(block * BN, min((min(block + (count - 1) * stride, end - 1) + 1) * BN, keys) - 1);
  }

  /// Moves `block` on to the next, if there is one. A run of hidden blocks is crossed by halving.
  bool advance() {
    block += stride;
    while (!rest_is_unmasked && block < end) {
      const Verdict seen = judge_next(1);
      unmasked = seen.everywhere;
      rest_is_unmasked = unmasked && judge(block * BN, min(end * BN, keys) - 1).everywhere;
      if (seen.somewhere) break;
      block += stride;
      for (int count = (end - block) / stride; count > 1 && block < end;) {
        count = (count + 1) / 2;
        if (!judge_next(count).somewhere) block += count * stride;
      }
    }
    return block < end;
  }

  /// Whether every query sees every key of `block`.
  bool is_whole() const { return block * BN + BN <= (CAUSAL ? int(positions.low) + 1 : keys) && unmasked; }
};

/// 8-bit keys or values, converted along their rows. Others stay where they are.
template <class T, class Block>
decltype(auto) widened(const Block& block) {
  if constexpr (sizeof(element_t<Block>) == 1) {
    return cast<T>(block);
  } else {
    return block;
  }
}

/// The running softmax of a tile of queries over `blocks`. `head` and `position` say which query each row holds.
///
/// With OWN_STAGES, `keys_of` and `values_of` give a block's fetch, which the program's own threads pipeline. Otherwise
/// they load it. With LATE, values are applied a step after their keys, which hides the softmax behind a product.
template <class T, int BM, int D, int OWN_STAGES, bool LATE, int BN, bool CAUSAL, class Variant>
auto attend(const auto& load_queries, const auto& head, const auto& position, SeenBlocks<BN, CAUSAL, Variant> blocks,
            const auto& keys_of, const auto& values_of, float scale) {
  const Variant& variant = blocks.variant;
  RunningSoftmax<BM, D> softmax{(HasScore<Variant> ? 1 : scale) * 1.44269504F};
  if constexpr (HasSink<Variant>) {
    if (blocks.first == 0) softmax.start_with(reshape<BM>(zeros<float, BM, 1>() + variant.sink(head)));
  }
  // NVRTC 12.4 checks a discarded branch that does not depend on the lambda's own parameters.
  const auto masked = [&]<class Own = Variant>(auto scores, bool is_whole) {
    [[maybe_unused]] const Own& own = variant;
    const int first = blocks.block * BN;
    // A variant's tables are read within their bounds.
    [[maybe_unused]] const auto at = [&](const auto& key) {
      const auto row = max(position, 0);
      return ScorePlace<decltype(head), decltype(row), decltype(key)>{blocks.sequence, head, row, key};
    };
    const auto key = expand_dims<0>(first + arange<0, BN>());
    [[maybe_unused]] const auto real_key = min(key, blocks.keys - 1);
    if constexpr (HasScore<Own>) scores = own.score(scores * scale, at(real_key));
    if (!is_whole) {
      if constexpr (HasMask<Own>) {
        if (first + BN > blocks.keys) {
          scores = where(own.sees(at(real_key)), scores, -infinity<float>);
        } else if (!blocks.unmasked) {
          scores = where(own.sees(at(key)), scores, -infinity<float>);
        }
      }
      if constexpr (CAUSAL) scores = where(key <= position, scores, -infinity<float>);
      if constexpr (!CAUSAL) scores = where(arange<0, BN>() < blocks.keys - first, scores, -infinity<float>);
    }
    return scores;
  };

  if constexpr (OWN_STAGES != 0) {
    static_assert(!HasMask<Variant>, "a pipeline cannot skip blocks");
    const int first = blocks.first, stride = blocks.stride;
    auto steps = pipeline<OWN_STAGES>(cdiv(blocks.end - first, stride), [&](int step) {
      return tuple(keys_of(first + step * stride), values_of(first + step * stride));
    });
    const auto queries = load_queries();
    for (auto [keys, values] : steps) {
      blocks.advance();
      auto scores = masked(dot(queries, trans(widened<T>(keys))), blocks.is_whole());
      if constexpr (BM >= 128) softmax.absorb_lazily(scores, widened<T>(values));
      if constexpr (BM < 128) softmax.absorb(scores, widened<T>(values));
    }
  } else if constexpr (!LATE) {
    const auto queries = load_queries();
    while (blocks.advance()) {
      auto scores = masked(dot(queries, trans(widened<T>(keys_of(blocks.block)))), blocks.is_whole());
      softmax.absorb(scores, widened<T>(values_of(blocks.block)));
    }
  } else if (blocks.advance()) {
    const auto queries = load_queries();
    auto opening = masked(dot(queries, trans(keys_of(blocks.block))), blocks.is_whole());
    auto decay = softmax.weigh(opening);
    auto weights = cast<T>(opening);
    int last = blocks.block;
    const auto step = [&](bool is_whole) {
      const auto keys = keys_of(blocks.block);
      auto products = dot<in_flight>(queries, trans(keys));
      const auto values = values_of(last);
      auto sums = dot<in_flight>(weights, values, softmax.mixed * column(decay));
      auto scores = masked(products.get(), is_whole);
      decay = softmax.weigh(scores);
      softmax.mixed = sums.get();
      weights = cast<T>(scores);
    };
    // After a branch inside a step, the assembler would wait for `sums` before the softmax.
    for (; blocks.advance(); last = blocks.block) blocks.is_whole() ? step(true) : step(false);
    softmax.mixed = dot(weights, values_of(last), softmax.mixed * column(decay));
  }
  return softmax;
}

}  // namespace tegula::kernels
