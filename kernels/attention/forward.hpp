// The forward pass of attention, in two steps, so that a tuner can launch it with tiles of its own.
#pragma once
#include <optional>

#include "attention/call.hpp"
#include "attention/tiles.hpp"

namespace tegula::detail::untyped {

/// A call whose arguments have been checked. They must outlive it.
class ForwardAttention : AttentionCall {
 public:
  /// `pages` is null for a dense cache.
  ForwardAttention(const Stream& on, const AttentionArrays& arrays, const Array* pages, const Argument& lengths,
                   const Argument& log_sum_exp, const AttentionOptions& asked);

  [[nodiscard]] const AttentionShape& shape() const { return shape_; }
  void launch(const AttentionTiles& tiles) const;
  /// With the tiles that suit it.
  void launch() const;

 private:
  [[nodiscard]] bool has_no_work() const { return is_empty(x_.out) || sequences_ == 0; }
  [[nodiscard]] AttentionShape work_out_shape() const;
  void launch_by_heads(const AttentionTiles& tiles, const Array& q) const;
  void launch_packed(const AttentionTiles& tiles, const Array& q) const;
  [[nodiscard]] Options options_for(const AttentionTiles& tiles) const;
  /// `plain`, which must live for ever, with the variant of the options if they have one.
  [[nodiscard]] const DynamicKernel& varied(const DynamicKernel& plain) const;
  [[nodiscard]] Argument variant_argument() const;
  [[nodiscard]] bool is_by_token() const { return pages_ != nullptr || options.query_starts; }

  const AttentionArrays& x_;
  const Array* pages_;
  const Argument &lengths_, &log_sum_exp_;
  std::int64_t sequences_ = 0, tokens_ = 0, capacity_ = 0;
  AttentionShape shape_{};
};

}  // namespace tegula::detail::untyped
