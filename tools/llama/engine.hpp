// A model of the Llama family on one stream: its weights, its paged cache, and a step from tokens to the next tokens.
#pragma once
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <tegula/kernels.hpp>
#include <vector>

#include "llama/config.hpp"

namespace llama {

/// The most sequences, positions in each, and tokens in one step.
struct Capacity {
  int sequences, context, tokens;
};

/// Tokens of one sequence, whose positions before `position` are in the cache already.
struct Chunk {
  int sequence, position;
  std::span<const int> tokens;
  tg::SamplingSettings sampling = {.temperature = 0};
};

/// All that a step's launches depend on. The rest is in device memory.
struct StepShape {
  int tokens, chunks;
};

template <class T>
class Engine {
 public:
  using Fill = std::function<void(const std::string& name, const std::vector<std::int64_t>& shape, tg::Span<T> to)>;

  /// `stream` must outlive the engine.
  Engine(const tg::Stream& stream, const Config& config, Capacity capacity)
      : stream_(stream), c_(config), capacity_(capacity), pages_(tg::cdiv(capacity.context, 16 * kPageSize) * 16) {
    const std::int64_t queries = std::int64_t{c_.heads} * c_.head_size,
                       keys = std::int64_t{c_.shared_heads} * c_.head_size;
    embeddings_ = linear({{"model.embed_tokens", c_.vocabulary}}, c_.hidden, false);
    output_ = c_.tied_embeddings ? embeddings_ : linear({{"lm_head", c_.vocabulary}}, c_.hidden, false);
    output_.norm = weights({{"model.norm.weight", {c_.hidden}}});
    for (int i = 0; i < c_.layers; ++i) {
      const std::string layer = "model.layers." + std::to_string(i), a = layer + ".self_attn.", m = layer + ".mlp.";
      Layer& l = layers_.emplace_back(
          Layer{linear({{a + "q_proj", queries}, {a + "k_proj", keys}, {a + "v_proj", keys}}, c_.hidden, c_.qkv_bias),
                linear({{a + "o_proj", c_.hidden}}, queries, c_.output_bias),
                linear({{m + "gate_proj", c_.intermediate}, {m + "up_proj", c_.intermediate}}, c_.hidden, c_.mlp_bias),
                linear({{m + "down_proj", c_.hidden}}, c_.intermediate, c_.mlp_bias), cache(), cache()});
      l.qkv.norm = weights({{layer + ".input_layernorm.weight", {c_.hidden}}});
      l.gate_up.norm = weights({{layer + ".post_attention_layernorm.weight", {c_.hidden}}});
    }
    x_ = allocate(capacity.tokens, c_.hidden);
    qkv_ = allocate(capacity.tokens, queries + 2 * keys);
    attended_ = allocate(capacity.tokens, queries);
    gated_ = allocate(capacity.tokens, c_.intermediate);
    last_ = allocate(capacity.sequences, c_.hidden);
    logits_ = stream.alloc<float>(std::int64_t{capacity.sequences} * c_.vocabulary);
    next_ = stream.alloc<int>(capacity.sequences);
    inputs_ = stream.alloc<int>(input_count({capacity.tokens, capacity.sequences}));

    const int pairs = c_.head_size / 2;
    std::vector<float> cosines(pages_ * kPageSize * pairs), sines(cosines.size());
    for (int pair = 0; pair < pairs; ++pair) {
      const double frequency = c_.frequency(pair);
      for (std::int64_t position = 0; position < capacity.context; ++position) {
        cosines[position * pairs + pair] = static_cast<float>(std::cos(frequency * position));
        sines[position * pairs + pair] = static_cast<float>(std::sin(frequency * position));
      }
    }
    cosines_ = stream.upload(cosines);
    sines_ = stream.upload(sines);
  }

  /// Calls `fill` for each tensor, with Hugging Face's name for it.
  void load(const Fill& fill) const {
    for (const auto& [part, memory] : parts_) fill(part.name, part.shape, memory);
  }

  /// Starts to compile all that steps of these shapes launch.
  [[nodiscard]] tg::Warming warm(const std::vector<StepShape>& shapes) const {
    return {stream_.device(), [&](const tg::Stream& rehearsal) {
              for (const StepShape shape : shapes) forward(rehearsal, shape, std::span(layers_).first(1));
            }};
  }

  /// The token that follows each chunk. No two chunks may be of one sequence.
  std::vector<int> step(const std::vector<Chunk>& chunks) {
    run(prepare(chunks));
    return stream_.download(next_.subspan(0, chunks.size()));
  }
  /// The logits after a chunk of the last step.
  [[nodiscard]] std::vector<float> logits(std::size_t chunk) const {
    return stream_.download(logits_.subspan(chunk * c_.vocabulary, c_.vocabulary));
  }

  /// The first half of `step`: describes the chunks to the device.
  StepShape prepare(const std::vector<Chunk>& chunks) {
    StepShape shape{0, static_cast<int>(chunks.size())};
    for (const Chunk& chunk : chunks) {
      shape.tokens += static_cast<int>(chunk.tokens.size());
      if (chunk.tokens.empty() || chunk.sequence < 0 || chunk.sequence >= capacity_.sequences || chunk.position < 0 ||
          chunk.position + std::ssize(chunk.tokens) > capacity_.context || shape.tokens > capacity_.tokens ||
          shape.chunks > capacity_.sequences) {
        throw std::invalid_argument("a chunk is empty, or the step exceeds the engine's capacity");
      }
    }
    std::vector<int> all(input_count(shape));
    const auto at = [&](Input input, int i) -> int& { return all[offset_of(input, shape) + i]; };
    for (int i = 0, t = 0; i < shape.chunks; ++i) {
      const auto& [sequence, first, tokens, sampling] = chunks[i];
      // A server would take pages from a free list. Here the sequences take turns.
      for (int p = 0; p < pages_; ++p) at(kPages, i * pages_ + p) = p * capacity_.sequences + sequence;
      for (int position = first; position < first + std::ssize(tokens); ++position, ++t) {
        at(kTokens, t) = tokens[position - first];
        at(kPositions, t) = position;
        at(kSlots, t) = at(kPages, i * pages_ + position / kPageSize) * kPageSize + position % kPageSize;
      }
      at(kStarts, i + 1) = t;
      at(kLastRows, i) = t - 1;
      at(kLengths, i) = at(kPositions, t - 1) + 1;
      std::memcpy(&at(kSettings, i * kSettingsWords), &sampling, sizeof(sampling));
    }
    stream_.upload(inputs_.subspan(0, all.size()), all);
    return shape;
  }

  /// The second half, which does not wait. Steps with one token in each chunk replay a graph.
  void run(StepShape shape) {
    const auto work = [&] { forward(stream_, shape, layers_); };
    if (shape.tokens > shape.chunks) return work();
    if (!graphs_.contains(shape.chunks)) graphs_.emplace(shape.chunks, tg::Graph::capture(stream_, work));
    graphs_.at(shape.chunks).replay(stream_);
  }

 private:
  static constexpr int kPageSize = 64, kSettingsWords = sizeof(tg::SamplingSettings) / sizeof(int);
  // A step's inputs are arrays in one buffer, so that one copy brings them all.
  enum Input {
    kTokens,
    kPositions,
    kSlots,
    kStarts,
    kLastRows,
    kLengths,
    kSettings,
    kPages = kSettings + kSettingsWords
  };

  struct Part {
    std::string name;
    std::vector<std::int64_t> shape;
  };
  struct Linear {
    tg::Span<T> weight, bias, norm;
    std::int64_t rows, columns;
  };
  struct Layer {
    Linear qkv, output, gate_up, down;
    tg::Tensor<T> keys, values;
  };

  void forward(const tg::Stream& s, StepShape shape, std::span<const Layer> layers) const {
    const int tokens = shape.tokens, chunks = shape.chunks;
    const auto input = [&](Input which) { return inputs_.subspan(offset_of(which, shape)); };
    const auto project = [&]<class Out>(tg::Span<T> in, const Linear& w, tg::Tensor<Out> out,
                                        tg::LinearOptions<T, Out> options = {}) {
      options.norm = w.norm, options.bias = w.bias, options.epsilon = c_.epsilon, options.constant_weights = true;
      tg::linear(s, tg::Tensor(in, {out.extent(0), w.columns}), tg::Tensor(w.weight, {w.rows, w.columns}), out,
                 options);
    };
    const std::int64_t size = c_.head_size, width = layers[0].qkv.rows;
    const tg::Tensor q(qkv_, {tokens, c_.heads, size}, {width, size, 1});
    const tg::Tensor x(x_, {tokens, c_.hidden}), attended(attended_, q.extents());
    const tg::Tensor cosines(cosines_, {pages_ * kPageSize, size / 2}), sines(sines_, cosines.extents());
    const bool is_ragged = tokens > chunks;

    tg::embedding(s, tg::Tensor(embeddings_.weight, {c_.vocabulary, c_.hidden}), input(kTokens), x);
    for (const Layer& l : layers) {
      const tg::RopeAndAppend rope(cosines, sines, input(kPositions), input(kSlots), l.keys, l.values,
                                   {.constant_tables = true});
      project(x_, l.qkv, tg::Tensor(qkv_, {tokens, width}), {.rope = rope});
      tg::paged_attention(
          s, q, l.keys, l.values, tg::Tensor(input(kPages), {chunks, pages_}), input(kLengths), attended,
          {.causal = true, .query_starts = is_ragged ? input(kStarts) : tg::Span<int>(), .constant_tables = true});
      project(attended_, l.output, x, {.residual = x});
      project(x_, l.gate_up, tg::Tensor(gated_, {tokens, c_.intermediate}), {.swiglu = true});
      project(gated_, l.down, x, {.residual = x});
    }
    if (is_ragged) tg::embedding(s, x, input(kLastRows), tg::Tensor(last_, {chunks, c_.hidden}));
    const tg::Tensor logits(logits_, {chunks, c_.vocabulary});
    project(is_ragged ? last_ : x_, output_, logits);
    tg::sample(s, logits, input(kSettings).template as<tg::SamplingSettings>(), input(kLengths), next_);
  }

  static std::int64_t offset_of(Input input, StepShape shape) { return int{input} * (shape.tokens / 4 * 4 + 4); }
  [[nodiscard]] std::int64_t input_count(StepShape shape) const {
    return offset_of(kPages, shape) + shape.chunks * pages_;
  }

  tg::Span<T> allocate(std::int64_t rows, std::int64_t columns) {
    return memory_.emplace_back(stream_.alloc<T>(rows * columns));
  }
  tg::Tensor<T> cache() {
    const std::int64_t pages = pages_ * capacity_.sequences;
    return {allocate(pages * c_.shared_heads, kPageSize * c_.head_size),
            {pages, c_.shared_heads, kPageSize, c_.head_size}};
  }
  // Memory for these tensors, one after another.
  tg::Span<T> weights(const std::vector<Part>& parts) {
    const std::int64_t columns = parts[0].shape.size() > 1 ? parts[0].shape[1] : 1;
    std::int64_t rows = 0, first = 0;
    for (const Part& part : parts) rows += part.shape[0];
    const tg::Span<T> all = allocate(rows, columns);
    for (const Part& part : parts) {
      parts_.emplace_back(part, all.subspan(first * columns, part.shape[0] * columns));
      first += part.shape[0];
    }
    return all;
  }
  // Layers that read the same input, as one.
  Linear linear(std::initializer_list<std::pair<std::string, std::int64_t>> layers, std::int64_t columns, bool biased) {
    std::vector<Part> matrices, biases;
    for (const auto& [name, rows] : layers) {
      matrices.push_back({name + ".weight", {rows, columns}});
      biases.push_back({name + ".bias", {rows}});
    }
    const tg::Span<T> weight = weights(matrices);
    return {weight, biased ? weights(biases) : tg::Span<T>(), {}, std::ssize(weight) / columns, columns};
  }

  const tg::Stream& stream_;
  Config c_;
  Capacity capacity_;
  std::int64_t pages_;  // of each sequence. Always a multiple of 16, so that all contexts use the same kernel variants.
  std::vector<tg::Buffer<T>> memory_;
  std::vector<std::pair<Part, tg::Span<T>>> parts_;
  Linear embeddings_, output_;
  std::vector<Layer> layers_;
  tg::Span<T> x_, qkv_, attended_, gated_, last_;
  tg::Buffer<float> logits_, cosines_, sines_;
  tg::Buffer<int> inputs_, next_;
  std::map<int, tg::Graph> graphs_;
};

}  // namespace llama
