// The tuner's problems for attention: whole prompts, short and long, for the usual sizes of head.
#include "attention/tiles.hpp"
#include "common/arrays.hpp"
#include "tuning/problems.hpp"

namespace tegula::detail::untyped {
namespace {

void set_up_attention(Workbench& bench, AttentionShape shape) {
  if (bench.is_check || bench.stream.device().properties().architecture == 0) {
    shape.sequences = 1, shape.shared_heads = 2, shape.queries = shape.keys = 256;
  }
  const Dimensions extents(shape.sequences, shape.shared_heads, shape.keys, shape.size);
  const std::int64_t count = shape.sequences * shape.shared_heads * shape.keys * shape.size;
  const auto input = [&] { return array_of(bench.random(ElementType::BF16, count, 1), extents); };
  const Array q = input(), k = input(), v = input(), out = array_of(bench.output(ElementType::BF16, count), extents);
  bench.is_approximate = true;
  bench.queue = [=, &bench](const TileChoice& choice) {
    attention(bench.stream, q, k, v, out, nullptr,
              {.causal = shape.causal, .queries = choice.rows, .keys = choice.columns, .stages = choice.stages});
  };
}

}  // namespace

std::vector<Problem> attention_problems(const TunedJob& job, const DeviceProperties& device) {
  constexpr std::int64_t kTokens = 8192, kHeads = 16;
  std::vector<Problem> problems;
  for (const int size : {64, 128, 256}) {
    for (const std::int64_t length : {kShortPrompt, kLongPrompt}) {
      for (const bool causal : {false, true}) {
        AttentionShape shape{kTokens / length, kHeads, 1, length, length, size};
        shape.hopper = device.architecture == 90, shape.causal = causal;
        const auto key = attention_class(shape);
        Problem problem{&job,
                        {key.begin(), key.end()},
                        "bf16 " + std::to_string(length) + "x" + std::to_string(size) + (causal ? " causal" : ""),
                        {},
                        [shape](Workbench& bench) { set_up_attention(bench, shape); }};
        for (const TileChoice& candidate : attention_candidates(device, shape)) problem.add(candidate);
        if (problem.candidates.size() > 1) problems.push_back(std::move(problem));
      }
    }
  }
  return problems;
}

}  // namespace tegula::detail::untyped
