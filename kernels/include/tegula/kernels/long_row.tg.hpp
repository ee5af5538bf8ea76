// The two passes of a softmax over a row that is too long to hold.
#pragma once
#include <tegula/dsl.hpp>

#include "cut_row.tg.hpp"
#include "row_part.tg.hpp"

namespace tegula::kernels {

/// A chunk is dealt in runs of RUN lanes to GROUPS groups, each with a running maximum and sum of its own. Where a
/// group is what one thread holds, neither pass has a barrier. The passes go opposite ways, so the second starts with
/// a chunk that is still in registers, and goes on to those likeliest to be in the cache. If HELD, there is only
/// that one chunk.
template <class T, int CHUNK, int GROUPS, int RUN, int ALIGN, bool HELD>
struct LongRow : CutRow<ALIGN> {
  Wide<T> peak, total;  // max(x), and sum(exp(x - peak))

  /// The first pass.
  LongRow(const T* in, const CutRow<ALIGN>& cut) : CutRow<ALIGN>(cut), edges_(this->load_edges(in)) {
    peaks_ = lowest<Wide<T>>;
    totals_ = 0;
    const auto take = [&](const auto& chunk) {
      auto x = reshape<kRuns, GROUPS, RUN>(chunk);
      auto higher = max(peaks_, max<2, keep>(max<0, keep>(x)));
      held_ = exp(x - higher);
      totals_ = totals_ * exp(peaks_ - higher) + sum<2, keep>(sum<0, keep>(held_));
      peaks_ = higher;
    };
    for (int k = chunk_count() - 1; k > 0; --k) take(read<evict_last>(in, k));
    take(read<evict_first>(in, 0));
  }

  /// Finds `peak` and `total`.
  void reduce() {
    peak = max(max(edges_), max(peaks_));
    total = sum(exp(edges_ - peak)) + sum(totals_ * exp(peaks_ - peak));
  }

  /// If this is a part of a row, one launch shares what `reduce` found, and the next finds those of the whole row.
  void share(const auto& part, Wide<T>* shares) const { part.share(shares, 0, peak), part.share(shares, 1, total); }
  void combine(const auto& part, Wide<T>* shares) {
    auto peaks = part.all(shares, 0, lowest<Wide<T>>), totals = part.all(shares, 1, 0);
    peak = max(peaks);
    total = sum(totals * exp(peaks - peak));
  }

  /// The second pass: out = exp(in - peak) * scale. It also lets the cache drop what the first pass asked it to keep.
  template <unsigned STORES>
  void write(const T* in, T* out, Wide<T> scale) const {
    const auto put = [&](int k, const auto& values) {
      auto j = columns_of(k);
      store<STORES | unordered>(out + this->out_body() + j, values, j < this->length);
    };
    this->store_edges(out, exp(edges_ - peak) * scale);
    put(0, reshape<CHUNK>(held_ * (exp(peaks_ - peak) * scale)));
    for (int k = 1; k < chunk_count(); ++k) put(k, exp(read<evict_first>(in, k) - peak) * scale);
  }

 private:
  enum { kRuns = CHUNK / GROUPS / RUN };

  int chunk_count() const { return HELD ? 1 : int(uint64_t(this->length + (CHUNK - 1)) / CHUNK); }
  static auto columns_of(int k) { return int64_t{k} * CHUNK + arange<0, CHUNK>(); }

  template <unsigned HINTS>
  auto read(const T* in, int k) const {
    auto j = columns_of(k);
    return load<HINTS>(in + this->body + j, j < this->length, -infinity<T>);
  }

  decltype(CutRow<ALIGN>(0, 0, 0, 0, 0).load_edges(static_cast<const T*>(nullptr))) edges_;
  Tile<Wide<T>, 1, GROUPS, 1> peaks_, totals_;
  Tile<Wide<T>, kRuns, GROUPS, RUN> held_;  // exp(x - peaks_) of the chunk that was read last
};

}  // namespace tegula::kernels
