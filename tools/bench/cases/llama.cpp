// Whole language models with random weights, on the engine of tegula-llama, and the sampling that ends each step.
#include <fmt/core.h>

#include <optional>

#include "bench/case.hpp"
#include "bench/host_timing.hpp"
#include "llama/engine.hpp"

namespace tegula::bench {
namespace {

struct NamedModel {
  const char* name;
  llama::Config config;
};

// Llama 3.2 1B, Llama 3.1 8B, and the model of the engine's test, whose kernels a small run shares.
const NamedModel kLlama1B{"1B", {128256, 2048, 8192, 16, 32, 8, 64, 8192, true}};
const NamedModel kLlama8B{"8B", {128256, 4096, 14336, 32, 32, 8, 128, 8192, false}};
const NamedModel kLlamaTiny{"tiny", {301, 64, 96, 2, 4, 2, 32, 8192, false}};

double layer_weights(const llama::Config& c) {
  return 1.0 * c.layers * c.hidden * (2 * (c.heads + c.shared_heads) * c.head_size + 3 * c.intermediate);
}

class RandomModel {
 public:
  RandomModel(const Stream& stream, const llama::Config& config, llama::Capacity capacity)
      : engine(stream, config, capacity), capacity_(capacity), text_(capacity.sequences * capacity.context) {
    // Drawing 16 GB would take longer than all the rest, so the matrices are stretches of one random array.
    constexpr std::size_t kStretch = (1 << 23) - 8;
    std::vector<bf16> drawn(2 * kStretch);
    fill_random(std::span(drawn), 1,
                [&](Random& r) { return (2 * r.uniform() - 1) * std::sqrt(3.0F / config.hidden); });
    const auto pool = stream.upload(drawn);
    Random random(2, 0);
    engine.load([&](const std::string&, const std::vector<std::int64_t>& shape, Span<bf16> to) {
      if (shape.size() == 1) return stream.fill(to, bf16(1.0F));
      for (std::size_t first = 0; first < to.size(); first += kStretch) {
        const std::size_t count = std::min(kStretch, to.size() - first);
        stream.copy(to.subspan(first, count), pool.subspan(random.below(kStretch / 8) * std::size_t{8}, count));
      }
    });
    for (int& token : text_) token = static_cast<int>(random.below(config.vocabulary));
    stream.sync();
  }

  [[nodiscard]] llama::Chunk whole_text(int sequence) const {
    return {sequence, 0, std::span(text_).subspan(std::size_t(sequence) * capacity_.context, capacity_.context)};
  }
  [[nodiscard]] llama::Chunk last_token(int sequence) const {
    return {sequence, capacity_.context - 1, whole_text(sequence).tokens.last(1)};
  }

  // A host would take minutes for a reference. So prefill and decode, which share few kernels, check each other.
  // Rounding makes them differ by a few hundredths, and unrelated logits would differ by 1.4.
  void expect_logits(int chunk, const std::vector<float>& expected) const {
    const std::vector<float> actual = engine.logits(chunk);
    double error = 0, size = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      error += std::pow(actual[i] - expected[i], 2);
      size += std::pow(expected[i], 2);
    }
    if (const double relative = std::sqrt(error / size); !(relative < 0.2)) {
      throw WrongResult(fmt::format("the logits of prefill and decode differ by {:.2g} of their norm", relative));
    }
  }

  llama::Engine<bf16> engine;

 private:
  llama::Capacity capacity_;
  std::vector<int> text_;
};

void decode_case(Bench& bench, const llama::Config& config, int batch, int context) {
  RandomModel model(bench.stream, config, {batch, context, context});
  model.engine.warm({{context, 1}, {batch, batch}}).wait();
  std::vector<std::vector<float>> expected;
  std::vector<llama::Chunk> chunks;
  for (int s = 0; s < batch; ++s) {
    model.engine.step({model.whole_text(s)});
    expected.push_back(model.engine.logits(0));
    chunks.push_back(model.last_token(s));
  }
  // Other tokens first, so that neither the cache nor the logits hold the answer already.
  std::vector<llama::Chunk> others = chunks;
  for (llama::Chunk& other : others) other.tokens = model.whole_text(other.sequence).tokens.first(1);
  model.engine.step(others);
  const llama::StepShape shape = model.engine.prepare(chunks);
  const auto check = [&] {
    for (int s = 0; s < batch; ++s) model.expect_logits(s, expected[s]);
  };
  bench.measure({.run = [&] { model.engine.run(shape); }, .check = check});
}

void prefill_case(Bench& bench, const llama::Config& config, int tokens) {
  RandomModel model(bench.stream, config, {1, tokens, tokens});
  model.engine.warm({{tokens, 1}, {1, 1}}).wait();
  const llama::StepShape shape = model.engine.prepare({model.whole_text(0)});
  const Timing timing = measure(bench.stream, [&] { model.engine.run(shape); }, {.runs = 7, .warm_ups = 1});
  const std::vector<float> prefilled = model.engine.logits(0);
  model.engine.step({model.last_token(0)});
  model.expect_logits(0, prefilled);
  bench.report(timing.median);
}

// From weights on the device to the first token, while the kernels for later tokens compile too.
void first_token_case(Bench& bench, const llama::Config& config, int tokens) {
  RandomModel model(bench.stream, config, {1, tokens, tokens});
  std::optional<Warming> warming;
  const double first = host_microseconds([&] {
    warming = model.engine.warm({{tokens, 1}, {1, 1}});
    model.engine.step({model.whole_text(0)});
  });
  const std::vector<float> prefilled = model.engine.logits(0);
  const double second = host_microseconds([&] { model.engine.step({model.last_token(0)}); });
  model.expect_logits(0, prefilled);
  bench.report(first, fmt::format("{} compiled; the second took {:.1f} ms", compile_counts().compiled, second / 1e3));
}

void sample_case(Bench& bench, int columns, const SamplingSettings& settings) {
  const auto& logits = bench.normal<float>(columns, 3);
  const auto on_device = bench.stream.upload(std::vector{settings});
  const auto position = bench.stream.upload(std::vector{0});
  const auto& token = bench.output<int>(1);
  const auto check = [&] {
    if (token.host[0] < 0 || token.host[0] >= columns) throw WrongResult("the token is out of range");
    const auto likelier = std::ranges::count_if(logits.host, [&](float x) { return x > logits.host[token.host[0]]; });
    const int kept = settings.temperature == 0 ? 1 : settings.top_k > 0 ? settings.top_k : columns;
    if (likelier >= kept) throw WrongResult(fmt::format("{} tokens are likelier than the one drawn", likelier));
  };
  const Tensor row(logits.device, {1, columns});
  bench.measure({.run = [&] { sample(bench.stream, row, on_device, position, token.device); }, .check = check});
}

const Registration kLlamaCases([](Cases& cases) {
  const int context = cases.small() ? 40 : 1024, prompt = cases.small() ? 40 : 2048,
            question = cases.small() ? 40 : 128;
  using Batch = std::pair<const NamedModel*, int>;
  for (const Batch& each : cases.sizes<Batch>({{&kLlama1B, 1}, {&kLlama8B, 1}, {&kLlama8B, 32}}, {{&kLlamaTiny, 1}})) {
    const llama::Config& c = each.first->config;
    const int batch = each.second;
    const double cached = 2.0 * c.layers * batch * context * c.shared_heads * c.head_size;
    cases.add(fmt::format("decode/bf16/{}-{}", each.first->name, batch),
              bytes(2 * (layer_weights(c) + 1.0 * c.vocabulary * c.hidden + cached)),
              [=](Bench& bench) { decode_case(bench, c, batch, context); });
  }

  const NamedModel& large = cases.small() ? kLlamaTiny : kLlama8B;
  const llama::Config& c = large.config;
  cases.add(fmt::format("prefill/bf16/{}-{}", large.name, prompt),
            flops(2.0 * prompt * (layer_weights(c) + 1.0 * c.layers * prompt * c.heads * c.head_size)),
            [=](Bench& bench) { prefill_case(bench, c, prompt); });

  const llama::Config& light = (cases.small() ? kLlamaTiny : kLlama1B).config;
  const auto first_token = [=](Bench& bench) { first_token_case(bench, light, question); };
  if (!cases.small()) cases.add("first_token/cold", {}, first_token, Process::EmptyCache);  // No size makes it quick.
  cases.add("first_token/warm", {}, first_token, Process::SecondRun);

  const std::pair<const char*, SamplingSettings> kinds[] = {{"greedy", {.temperature = 0}},
                                                            {"temperature", {}},
                                                            {"top_k_top_p", {.top_k = 50, .top_p = 0.9F}},
                                                            {"top_p", {.temperature = 0.6F, .top_p = 0.9F}},
                                                            {"min_p", {.min_p = 0.05F}}};
  for (const auto& kind : kinds) {
    cases.add(fmt::format("sample/f32/{}", kind.first), {},
              [=, settings = kind.second](Bench& bench) { sample_case(bench, light.vocabulary, settings); });
  }
});

}  // namespace
}  // namespace tegula::bench
