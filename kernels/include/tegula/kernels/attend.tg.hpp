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
concept HasMask = requires(const Variant& variant, BlockPlace at) { variant.sees(at); };
template <class Variant>
concept HasScore = requires(const Variant& variant, ScorePlace<int, int, int> at) { variant.score(0.0F, at); };
template <class Variant>
concept HasSink = requires(const Variant& variant) { variant.sink(0); };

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
  uint32_t wanted = 0, unmasked = 0;  // a bit for each of 32 blocks from `block` on

  Verdict judge(int first_key, int last_key) const {
    const Interval queries(max(0, positions.low), max(0, positions.high));
    if constexpr (HasMask<Variant>) return variant.sees(BlockPlace{sequence, heads, queries, {first_key, last_key}});
    return true;
  }

  /// Moves `block` on to the next, if there is one.
  bool advance() {
    if constexpr (!HasMask<Variant>) {
      block += stride;
      return block < end;
    } else {
      for (wanted >>= 1, unmasked >>= 1, block += stride; wanted == 0; first += 32 * stride) {
        if (first >= end) return false;
        const auto bits_of = [&](int lane) -> uint64_t {
          const int own = first + lane * stride;
          if (own >= end) return 0;
          const Verdict seen = judge(own * BN, min(own * BN + BN, keys) - 1);
          return (uint64_t{seen.somewhere} | uint64_t{seen.everywhere} << 32) << lane;
        };
        const uint64_t bits = sum(map(bits_of, arange<0, 32>()));
        wanted = uint32_t(bits), unmasked = uint32_t(bits >> 32), block = first;
      }
      const int skipped = countr_zero(wanted);
      wanted >>= skipped, unmasked >>= skipped, block += skipped * stride;
      return true;
    }
  }

  /// Whether every query sees every key of `block`.
  bool is_whole() const {
    return block * BN + BN <= (CAUSAL ? int(positions.low) + 1 : keys) && (!HasMask<Variant> || (unmasked & 1) != 0);
  }
};

/// The running softmax of `query` over `blocks`. `head` and `position` say which query each row holds.
///
/// With OWN_STAGES, `keys_of` and `values_of` give a block's fetch, which the program's own threads pipeline. Otherwise
/// they load it. With LATE, values are applied a step after their keys, which hides the softmax behind a product.
template <int BM, int D, int OWN_STAGES, bool LATE, int BN, bool CAUSAL, class Variant>
auto attend(const auto& query, const auto& head, const auto& position, SeenBlocks<BN, CAUSAL, Variant> blocks,
            const auto& keys_of, const auto& values_of, float scale) {
  using T = element_t<decltype(query)>;
  const Variant& variant = blocks.variant;
  RunningSoftmax<BM, D> softmax{(HasScore<Variant> ? 1 : scale) * 1.44269504F};
  if constexpr (HasSink<Variant>) {
    if (blocks.first == 0) softmax.start_with(reshape<BM>(zeros<float, BM, 1>() + variant.sink(head)));
  }
  const auto scores_of = [&](const auto& keys) {
    const int first = blocks.block * BN;
    const auto row = max(position, 0);  // so that a variant's tables are read within bounds
    const auto key = min(first + arange<0, BN>(), blocks.keys - 1);
    const ScorePlace<decltype(head), decltype(row), decltype(key)> at{blocks.sequence, head, row, key};
    auto scores = dot(query, trans(keys));
    if constexpr (HasScore<Variant>) scores = variant.score(scores * scale, at);
    if (!blocks.is_whole()) {
      if constexpr (HasMask<Variant>) scores = where(variant.sees(at), scores, -infinity<float>);
      if constexpr (CAUSAL) scores = where(arange<0, BN>() <= position - first, scores, -infinity<float>);
      if constexpr (!CAUSAL) scores = where(arange<0, BN>() < blocks.keys - first, scores, -infinity<float>);
    }
    return scores;
  };

  if constexpr (OWN_STAGES != 0) {
    static_assert(!HasMask<Variant>, "a pipeline cannot skip blocks");
    const int first = blocks.first, stride = blocks.stride;
    const auto source = [&](int step) { return tuple(keys_of(first + step * stride), values_of(first + step * stride)); };
    for (auto [keys, values] : pipeline<OWN_STAGES>(cdiv(blocks.end - first, stride), source)) {
      blocks.advance();
      softmax.template absorb_as<T>(scores_of(keys), values);
    }
  } else if constexpr (!LATE) {
    while (blocks.advance()) {
      auto scores = scores_of(keys_of(blocks.block));
      softmax.template absorb_as<T>(scores, values_of(blocks.block));
    }
  } else if (blocks.advance()) {
    auto opening = scores_of(keys_of(blocks.block));
    softmax.weigh(opening);
    auto weights = cast<T>(opening);
    int last = blocks.block;
    for (; blocks.advance(); last = blocks.block) {
      auto scores = scores_of(keys_of(blocks.block));
      softmax.absorb_late(scores, weights, values_of(last));
    }
    softmax.mixed = dot(weights, values_of(last), softmax.mixed);
  }
  return softmax;
}

}  // namespace tegula::kernels
