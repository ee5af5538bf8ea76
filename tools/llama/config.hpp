// The sizes of a model of the Llama family.
#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace llama {

/// Slows RoPE's rotations by `factor`. With an `original_context`, as in Llama 3, only those that turn fewer than
/// `low_turns` times within it are slowed in full, and those that turn more than `high_turns` times not at all.
struct RopeScaling {
  double factor = 1, original_context = 0, low_turns = 1, high_turns = 4;
};

struct Config {
  int vocabulary = 0, hidden = 0, intermediate = 0, layers = 0, heads = 0, shared_heads = 0, head_size = 0;
  int longest_context = 0;
  bool tied_embeddings = false, qkv_bias = false, output_bias = false, mlp_bias = false;
  double epsilon = 1e-5, rope_theta = 10000;
  RopeScaling rope_scaling = {};
  std::vector<int> end_tokens = {};

  /// The angle by which a pair of a head turns from one position to the next.
  [[nodiscard]] double frequency(int pair) const {
    const auto [factor, context, low, high] = rope_scaling;
    const double plain = std::pow(rope_theta, -2.0 * pair / head_size);
    const double kept = std::clamp((context * plain / (2 * std::numbers::pi) - low) / (high - low), 0.0, 1.0);
    return plain * (kept + (1 - kept) / factor);
  }
};

}  // namespace llama
