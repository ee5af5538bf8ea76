// Variants of attention, and what a file needs in order to define more. A variant is a struct with any of:
//
//   sees(at)          whether query `at.query` of head `at.head` of sequence `at.sequence` sees key `at.key`
//   score(score, at)  what replaces that scaled score
//   sink(head)        one more score for each of the head's queries, which takes weight and has no value
#pragma once
#include "attention.tg.hpp"
#include "ragged_attention.tg.hpp"

namespace tegula::kernels {

/// A query sees the keys that are less than `size` positions from it.
struct SlidingWindow {
  int size;

  auto sees(const auto& at) const { return distance(at.query, at.key) < size; }
};
TG_TYPE(SlidingWindow);

/// A sliding window, beside which every query sees the first `sinks` keys.
struct WindowWithSinks {
  int size, sinks;

  auto sees(const auto& at) const { return at.key < sinks || distance(at.query, at.key) < size; }
};
TG_TYPE(WindowWithSinks);

/// Each head has a learned score that takes weight from its keys.
struct SinkScores {
  const float* scores;

  auto sink(const auto& head) const { return load(scores + head); }
};
TG_TYPE(SinkScores);

/// Scores are squeezed to lie between -cap and cap.
struct SoftCap {
  float cap;

  auto score(const auto& score, const auto& /*at*/) const { return cap * tanh(score * (1 / cap)); }
};
TG_TYPE(SoftCap);

/// A score falls with the distance to its key, by a slope for each head.
struct Alibi {
  const float* slopes;

  auto score(const auto& score, const auto& at) const {
    return score - load(slopes + at.head) * distance(cast<float>(at.query), cast<float>(at.key));
  }
};
TG_TYPE(Alibi);

/// A query sees only the keys of its own document. Sequence s has a document's number for each position, from
/// documents[s * stride] on, and those never decrease.
struct DocumentMask {
  const int32_t* documents;
  int64_t stride;

  auto sees(const auto& at) const {
    const int32_t* const own = documents + at.sequence * stride;
    return lookup_sorted(own, at.query) == lookup_sorted(own, at.key);
  }
};
TG_TYPE(DocumentMask);

}  // namespace tegula::kernels
