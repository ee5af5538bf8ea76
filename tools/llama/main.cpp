// tegula-llama: answers a prompt with a Hugging Face model of the Llama family.
#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <random>

#include "llama/chat.hpp"
#include "llama/engine.hpp"
#include "llama/json_file.hpp"
#include "llama/model_files.hpp"
#include "llama/tokenizer.hpp"
#include "llama/unicode.hpp"

namespace llama {
namespace {

struct Request {
  std::string model, prompt;
  int tokens = 256, chunk = 2048;
  tg::SamplingSettings sampling{.temperature = 0, .seed = std::random_device()()};
  bool raw = false;
};

void describe(CLI::App& app, Request& request) {
  const auto within = [](double least, double most) {  // Unlike CLI::Range, it refuses NaN.
    return [=](const std::string& text) {
      const double value = std::strtod(text.c_str(), nullptr);
      return value >= least && value <= most ? "" : fmt::format("{} is not from {} to {}", text, least, most);
    };
  };
  auto& [temperature, top_k, top_p, min_p, seed] = request.sampling;
  app.add_option("--model", request.model, "A folder with config.json, tokenizer.json and safetensors")->required();
  app.add_option("--prompt", request.prompt, "A question for an instruct model, or a text to continue")->required();
  app.add_option("--tokens", request.tokens, "The most tokens to generate (256)")->check(within(1, 1e9));
  app.add_option("--temperature", temperature, "0 takes the likeliest token (0)")->check(within(0, 1e9));
  app.add_option("--top-k", top_k, "Draw among this many likeliest tokens (0: all)")->check(within(0, 1e9));
  app.add_option("--top-p", top_p, "Draw among the likeliest that have this probability (1)")->check(within(0, 1));
  app.add_option("--min-p", min_p, "Drop tokens under this share of the likeliest's chance (0)")->check(within(0, 1));
  app.add_option("--seed", seed, "Repeats an earlier run's draws (random)");
  app.add_option("--chunk", request.chunk, "The most tokens of the prompt in one step (2048)")->check(within(1, 1e9));
  app.add_flag("--raw", request.raw, "Continue the prompt as it is, with no chat template");
}

class Stopwatch {
 public:
  /// The seconds since the last call.
  double lap() {
    const Clock::time_point start = std::exchange(last_, Clock::now());
    return std::chrono::duration<double>(last_ - start).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("standard output cannot be written.");
  }
}

template <class T>
void generate(const Request& request, const Config& config, const Checkpoint& checkpoint) {
  Stopwatch watch;
  const Tokenizer tokenizer(std::filesystem::path(request.model) / "tokenizer.json");
  const auto chat = request.raw ? std::nullopt : chat_text(request.model, request.prompt);
  const std::vector<int> prompt = chat ? tokenizer.encode(*chat) : tokenizer.encode_framed(request.prompt);
  const int length = static_cast<int>(prompt.size()), chunk = std::min(request.chunk, length);
  if (length == 0) fail("--prompt has no tokens. Give it some text.");
  if (length > config.longest_context) {
    fail("--prompt has {} tokens, and config.json allows {} positions. Shorten it.", length, config.longest_context);
  }
  if (const auto [least, most] = std::ranges::minmax(prompt); least < 0 || most >= config.vocabulary) {
    fail("tokenizer.json gives a token outside config.json's `vocab_size` of {}.", config.vocabulary);
  }
  const int most_tokens = std::min(request.tokens, config.longest_context - length + 1);

  const tg::Stream stream;
  Engine<T> engine(stream, config, {.sequences = 1, .context = length + most_tokens - 1, .tokens = chunk});
  tg::Warming warming = engine.warm({{chunk, 1}, {(length - 1) % chunk + 1, 1}, {1, 1}});
  engine.load(
      [&](const auto& name, const auto& shape, auto to) { stream.upload(to, checkpoint.read<T>(name, shape)); });
  warming.wait();
  const double loading = watch.lap();

  int token = 0, count = 0;
  for (int first = 0; first < length; first += chunk) {
    token = engine.step(
        {{0, first, std::span(prompt).subspan(first, std::min(chunk, length - first)), request.sampling}})[0];
  }
  const double reading = watch.lap();
  const auto is_end = [&] { return std::ranges::count(config.end_tokens, token) != 0; };
  std::string pending;
  for (count = 1; !is_end(); ++count) {
    pending += tokenizer.bytes_of(token);
    if (count == 1 && chat && pending.starts_with(' ')) pending.erase(0, 1);  // Some vocabularies start every word so.
    print(take_whole_characters(pending));
    if (count == most_tokens) break;
    token = engine.step({{0, length + count - 1, std::span(&token, 1), request.sampling}})[0];
  }
  const double writing = watch.lap();
  print(valid_utf8(pending) + "\n");
  fmt::print(stderr, "[{}: ready in {:.1f} s; {} prompt tokens in {:.0f} ms; {} new{}{}]\n",
             stream.device().properties().name, loading, length, reading * 1e3, count,
             count > 1 ? fmt::format(" at {:.1f} tokens/s", (count - 1) / writing) : "",
             is_end() || count == request.tokens ? "" : "; the model's context is full");
}

}  // namespace
}  // namespace llama

int main(int argc, char** argv) {
  using namespace llama;
  CLI::App app("Answers a prompt with a model of the Llama family. TEGULA_DEVICE chooses the device.", "tegula-llama");
  Request request;
  describe(app, request);
  try {
    app.parse(argc, argv);
    const Config config = read_config(request.model);
    const Checkpoint checkpoint(request.model);
    // Weights of f32 become bf16, which has their range.
    const bool is_f16 = checkpoint.element("model.embed_tokens.weight") == tg::ElementType::F16;
    (is_f16 ? generate<tg::f16> : generate<tg::bf16>)(request, config, checkpoint);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "tegula-llama: {}\n", error.what());
    return 1;
  }
}
