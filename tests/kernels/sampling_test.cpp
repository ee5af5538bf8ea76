#include <numeric>

#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

/// Each token's chance, by sorting.
Doubles chances_of(const Doubles& logits, const SamplingSettings& settings) {
  Doubles sorted = logits;
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  const auto weight = [&](double x) { return std::exp((x - sorted[0]) / settings.temperature); };
  const auto mass_from = [&](double least) {
    double total = 0;
    for (const double x : sorted) total += x >= least ? weight(x) : 0;
    return total;
  };
  double least = settings.top_k > 0 && settings.top_k < std::ssize(sorted) ? sorted[settings.top_k - 1] : sorted.back();
  double room = settings.top_p * mass_from(least);
  for (std::size_t i = 0; sorted[i] > least; ++i) {
    room -= weight(sorted[i]);
    if (room <= 0 || weight(sorted[i + 1]) < settings.min_p) least = sorted[i];
  }
  const double total = mass_from(least);
  Doubles chances;
  for (const double x : logits) chances.push_back(x >= least ? weight(x) / total : 0);
  return chances;
}

/// One draw from the same logits for each of `settings`, at positions that count up from `first`.
template <class T>
std::vector<int> drawn_tokens(const Stream& stream, const std::vector<T>& logits,
                              const std::vector<SamplingSettings>& settings, int first = 0) {
  std::vector<int> positions(settings.size());
  std::iota(positions.begin(), positions.end(), first);
  const Guarded row(stream, logits);
  const Guarded<int> tokens(stream, settings.size());
  sample(stream, Tensor<T>(row, {settings.size(), logits.size()}, {0, 1}), stream.upload(settings),
         stream.upload(positions), tokens);
  return tokens.read();
}

/// No dropped token is drawn. With the tokens in order of their logits, and again of their numbers, the share of the
/// draws up to each is within the Kolmogorov-Smirnov bound that chance passes once in 10^5.
template <class T>
void check_draws(const Stream& stream, const std::vector<T>& logits, const SamplingSettings& settings, int draws) {
  INFO("top_k ", settings.top_k, ", top_p ", settings.top_p, ", min_p ", settings.min_p, " of ", logits.size());
  const Doubles values = doubles(logits), chances = chances_of(values, settings);
  Doubles shares(logits.size());
  int dropped = 0;
  for (const int token : drawn_tokens(stream, logits, std::vector(draws, settings))) {
    shares.at(token) += 1.0 / draws;
    dropped += chances[token] == 0;
  }
  CHECK(dropped == 0);
  std::vector<int> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  for (int pass = 0; pass < 2; ++pass) {
    double gap = 0, widest = 0;
    for (const int token : order) widest = std::max(widest, std::abs(gap += shares[token] - chances[token]));
    CHECK(widest < 2.5 / std::sqrt(draws));
    std::sort(order.begin(), order.end(), [&](int a, int b) { return values[a] > values[b]; });
  }
}

TEST_CASE("sampling draws each token as often as a sorted reference says") {
  on_every_device([](const Stream& stream) {
    const bool is_simulated = !stream.device().is_cuda() && stream.device().properties().architecture != 0;
    const int draws = stream.device().is_cuda() ? 20000 : is_simulated ? 1 : 600;
    const auto logits = random_values<float>(stream.device().is_cuda() ? 128256 : 9001, 1, -6, 6);
    check_draws(stream, logits, {.temperature = 0.7F, .top_k = 40, .top_p = 0.5F, .min_p = 0.01F, .seed = 1}, draws);
    if (is_simulated) return;
    check_draws(stream, logits, {.temperature = 2, .seed = 2}, draws);
    check_draws(stream, logits, {.top_k = 3}, draws);
    check_draws(stream, logits, {.temperature = 9, .top_k = 2500}, draws);
    check_draws(stream, logits, {.temperature = 3, .top_p = 0.3F}, draws);
    check_draws(stream, logits, {.temperature = 3, .min_p = 0.5F}, draws);
    check_draws(stream, logits, {.temperature = 3, .top_k = 2000, .top_p = 0.9F, .min_p = 0.6F}, draws);
    check_draws(stream, std::vector{1.0F, 3.0F, 2.0F, 3.0F, 2.0F}, {.top_k = 3}, draws);
    check_draws(stream, std::vector{1.0F, 3.0F, 2.0F, 3.0F, 2.0F}, {.top_p = 0.1F}, draws);
    if (!stream.device().is_cuda()) return;
    check_draws(stream, random_values<bf16>(151936, 2, -9, 9), {.top_k = 300, .top_p = 0.8F}, draws / 10);
  });
}

TEST_CASE("sampling follows each row's settings, however extreme") {
  on_every_device([](const Stream& stream) {
    constexpr float kNan = std::numeric_limits<float>::quiet_NaN(), kInfinity = infinity<float>;
    auto logits = random_values<float>(9001, 3);
    logits[0] = kNan;
    logits[8999] = 2;
    const std::vector<SamplingSettings> greedy{{.temperature = 0}, {.temperature = kNan}, {.temperature = 1e-37F},
                                               {.top_k = 1},       {.top_p = -1},         {.min_p = 7}};
    CHECK(drawn_tokens(stream, logits, greedy) == std::vector(greedy.size(), 8999));
    logits[300] = logits[301] = 2;
    CHECK(drawn_tokens(stream, logits, {{.temperature = 0}})[0] == 300);
    logits[77] = kInfinity;
    CHECK(drawn_tokens(stream, logits, {{}})[0] == 77);

    const std::vector<SamplingSettings> loose{{.temperature = kInfinity, .top_k = 50, .top_p = kNan, .min_p = kNan},
                                              {.top_k = -1, .top_p = 2, .min_p = -1}};
    logits.assign(9001, -kInfinity);
    logits[5] = kNan;
    CHECK(drawn_tokens(stream, logits, loose) == std::vector{0, 0});
    logits[4321] = -1000;
    CHECK(drawn_tokens(stream, logits, loose) == std::vector{4321, 4321});
  });
}

TEST_CASE("a draw depends on its seed and position, and not on its row") {
  const Stream stream(Device::cpu());
  const auto logits = random_values<float>(9001, 4);
  const auto six = drawn_tokens(stream, logits, std::vector(6, SamplingSettings{.seed = 5}));
  CHECK(drawn_tokens(stream, logits, {{.seed = 5}}, 4)[0] == six[4]);
  CHECK(drawn_tokens(stream, logits, std::vector(6, SamplingSettings{.seed = 5 + (1ULL << 40)})) != six);

  const auto x = stream.upload(logits);
  const auto settings = stream.upload(std::vector<SamplingSettings>(2));
  const auto positions = stream.alloc<int>(3), tokens = stream.alloc<int>(3);
  CHECK_ERROR(InvalidArgument, "`settings` must hold", sample(stream, Tensor(x, {3, 9}), settings, positions, tokens));
  CHECK_ERROR(InvalidArgument, "has 0 columns", sample(stream, Tensor(x, {2, 0}), settings, positions, tokens));
  CHECK_ERROR(InvalidArgument, "last stride of 2",
              sample(stream, Tensor(x, {2, 9}, {1, 2}), settings, positions, tokens));
  CHECK_ERROR(InvalidArgument, "overlap", sample(stream, Tensor(x, {2, 9}), settings, tokens, tokens));
}

TEST_CASE("GPU code of sampling and of a decoder's small layers") {
  if (!has_nvrtc()) return;
  check_code(16, 4, [](const Stream& s) {
    const auto logits = s.alloc<float>(4 * 128256);
    sample(s, Tensor(logits, {4, 128256}), s.alloc<SamplingSettings>(4), s.alloc<int>(4), s.alloc<int>(4));
  });
  check_code(8, 8, [](const Stream& s) {
    const auto qkv = s.alloc<bf16>(7 * 6144), keys = s.alloc<bf16>(1 << 20), values = s.alloc<bf16>(1 << 20);
    const auto angles = s.alloc<float>(1024 * 64);
    const auto part = [&](int first, int n) { return Tensor(qkv.subspan(first * 128), {7, n, 128}, {6144, 128, 1}); };
    const Tensor table(angles, {1024, 64});
    rope_and_append(s, part(0, 32), part(32, 8), part(40, 8), table, table, s.alloc<int>(7), s.alloc<int>(7),
                    Tensor(keys, {64, 8, 16, 128}), Tensor(values, {64, 8, 16, 128}));
  });
}

}  // namespace
}  // namespace tegula::test
