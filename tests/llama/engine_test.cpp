// The engine of tegula-llama, on a tiny random model, against the model's formulas in `double`.
#include "llama/engine.hpp"

#include <numeric>

#include "kernels/arrays.hpp"

namespace tegula::test {
namespace {

class PlainModel {
 public:
  PlainModel(const Stream& stream, const llama::Config& config, const llama::Engine<bf16>& engine) : c_(config) {
    engine.load([&](const std::string& name, const std::vector<std::int64_t>& shape, Span<bf16> to) {
      // Large queries and keys make attention choose, so that a wrong position or page shows.
      const bool is_sharp = has(name, "q_proj") || has(name, "k_proj");
      const double reach = shape.size() == 1 ? 0.5 : (is_sharp ? 2.5 : 1.5) / std::sqrt(shape[1]);
      const double centre = has(name, "norm") ? 1 : 0;
      const auto values = random_values<bf16>(to.size(), tensors_.size(), centre - reach, centre + reach);
      tensors_[name] = doubles(values);
      stream.upload(to, values);
    });
  }

  /// The logits after each token.
  [[nodiscard]] std::vector<Doubles> logits(const std::vector<int>& text) const {
    std::vector<std::vector<Doubles>> keys(c_.layers), values(c_.layers);
    std::vector<Doubles> all;
    for (const int token : text) {
      const double* row = &tensors_.at("model.embed_tokens.weight")[std::size_t(token) * c_.hidden];
      Doubles x(row, row + c_.hidden);
      for (int i = 0; i < c_.layers; ++i) {
        const std::string layer = "model.layers." + std::to_string(i) + ".";
        Doubles h = normed(layer + "input_layernorm", x);
        keys[i].push_back(rotated(linear(layer + "self_attn.k_proj", h), all.size()));
        values[i].push_back(linear(layer + "self_attn.v_proj", h));
        h = attended(rotated(linear(layer + "self_attn.q_proj", h), all.size()), keys[i], values[i]);
        std::ranges::transform(x, linear(layer + "self_attn.o_proj", h), x.begin(), std::plus());
        h = normed(layer + "post_attention_layernorm", x);
        Doubles gated = linear(layer + "mlp.gate_proj", h);
        std::ranges::transform(gated, linear(layer + "mlp.up_proj", h), gated.begin(),
                               [](double gate, double up) { return gate / (1 + std::exp(-gate)) * up; });
        std::ranges::transform(x, linear(layer + "mlp.down_proj", gated), x.begin(), std::plus());
      }
      all.push_back(linear(c_.tied_embeddings ? "model.embed_tokens" : "lm_head", normed("model.norm", x)));
    }
    return all;
  }

 private:
  [[nodiscard]] Doubles linear(const std::string& name, const Doubles& x) const {
    const Doubles& weight = tensors_.at(name + ".weight");
    Doubles y = tensors_.contains(name + ".bias") ? tensors_.at(name + ".bias") : Doubles(weight.size() / x.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      y[i] = std::inner_product(x.data(), x.data() + x.size(), &weight[i * x.size()], y[i]);
    }
    return y;
  }

  [[nodiscard]] Doubles normed(const std::string& name, Doubles x) const {
    const double root = std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / c_.hidden + c_.epsilon);
    std::ranges::transform(x, tensors_.at(name + ".weight"), x.begin(),
                           [&](double a, double w) { return a / root * w; });
    return x;
  }

  [[nodiscard]] Doubles rotated(Doubles x, double position) const {
    for (std::size_t head = 0; head < x.size(); head += c_.head_size) {
      for (int j = 0; j < c_.head_size / 2; ++j) {
        const double angle = position / std::pow(c_.rope_theta, 2.0 * j / c_.head_size);
        double &a = x[head + j], &b = x[head + j + c_.head_size / 2];
        std::tie(a, b) =
            std::pair(a * std::cos(angle) - b * std::sin(angle), a * std::sin(angle) + b * std::cos(angle));
      }
    }
    return x;
  }

  [[nodiscard]] Doubles attended(const Doubles& q, const std::vector<Doubles>& k, const std::vector<Doubles>& v) const {
    const int size = c_.head_size;
    Doubles out(q.size());
    for (int h = 0; h < c_.heads; ++h) {
      const int own = h * size, shared = h / (c_.heads / c_.shared_heads) * size;
      double total = 0;
      for (std::size_t t = 0; t < k.size(); ++t) {
        const double e = std::exp(std::inner_product(&q[own], &q[own] + size, &k[t][shared], 0.0) / std::sqrt(size));
        total += e;
        for (int j = 0; j < size; ++j) out[own + j] += e * v[t][shared + j];
      }
      for (int j = 0; j < size; ++j) out[own + j] /= total;
    }
    return out;
  }

  llama::Config c_;
  std::map<std::string, Doubles> tensors_;
};

/// Each step lists how many further tokens each of three sequences gets.
void check_steps(const Stream& stream, const llama::Config& config, const std::vector<std::vector<int>>& steps) {
  llama::Engine<bf16> engine(stream, config, {.sequences = 3, .context = 200, .tokens = 200});
  const PlainModel plain(stream, config, engine);
  std::vector<llama::StepShape> shapes;
  std::vector<int> lengths(3), done(3);
  for (const std::vector<int>& counts : steps) {
    shapes.push_back({std::reduce(counts.begin(), counts.end()), 3 - static_cast<int>(std::ranges::count(counts, 0))});
    std::ranges::transform(lengths, counts, lengths.begin(), std::plus());
  }
  std::vector<std::vector<int>> texts;
  std::vector<std::vector<Doubles>> expected;
  for (const int length : lengths) {
    texts.push_back(random_values<int>(length, length, 0, config.vocabulary - 1));
    expected.push_back(plain.logits(texts.back()));
  }
  engine.warm(shapes).wait();
  const std::size_t compiled = compile_counts().compiled;

  for (const std::vector<int>& counts : steps) {
    std::vector<llama::Chunk> chunks;
    for (int s = 2; s >= 0; --s) {
      if (counts[s] != 0) chunks.push_back({s, done[s], std::span(texts[s]).subspan(done[s], counts[s])});
      done[s] += counts[s];
    }
    const std::vector<int> next = engine.step(chunks);
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      const int s = chunks[i].sequence;
      INFO("sequence ", s, " after ", done[s], " tokens");
      const std::vector<float> logits = engine.logits(i);
      double error = 0, size = 0;
      for (std::size_t j = 0; j < logits.size(); ++j) {
        error += std::pow(logits[j] - expected[s][done[s] - 1][j], 2);
        size += std::pow(logits[j], 2);
      }
      CHECK(std::sqrt(error / size) < 0.04);
      CHECK(next[i] == std::ranges::max_element(logits) - logits.begin());
    }
  }
  CHECK(compile_counts().compiled == compiled);
  CHECK_THROWS_AS(engine.step({{0, 200, std::span(texts[0]).first(1)}}), std::invalid_argument);
}

TEST_CASE("ragged and chunked prefill, then decode by graphs, give a plain model's logits") {
  for (const Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    // The first sequence crosses a page in decode, and the second in its prompt.
    check_steps(Stream(device), {301, 64, 96, 2, 4, 2, 32, 200},
                {{40, 0, 0}, {22, 37, 1}, {1, 30, 9}, {1, 1, 1}, {1, 1, 1}, {1, 0, 0}, {1, 0, 0}});
  }
}

TEST_CASE("a model with biases, tied embeddings and odd sizes, on a GPU") {
  for (const Device device : gpu_if_any()) {
    check_steps(Stream(device), {4099, 576, 1536, 2, 9, 3, 64, 200, true, true, true, true},
                {{130, 37, 1}, {1, 0, 0}, {1, 0, 0}});
  }
}

TEST_CASE("Llama 3's scaling slows only the slow pairs") {
  const llama::Config config{.head_size = 64, .rope_theta = 500000, .rope_scaling = {32, 8192, 1, 4}};
  for (int pair = 0; pair < 32; ++pair) {
    const double plain = std::pow(500000, -pair / 32.0), wavelength = 2 * std::numbers::pi / plain;
    const double smooth = (8192 / wavelength - 1) / 3;
    const double factor = wavelength < 2048 ? 1 : wavelength > 8192 ? 1.0 / 32 : (1 - smooth) / 32 + smooth;
    CHECK(config.frequency(pair) / plain == doctest::Approx(factor));
  }
}

}  // namespace
}  // namespace tegula::test
