// The expected tokens are those that Hugging Face's `tokenizers` gives for the same files.
#include "llama/tokenizer.hpp"

#include <doctest/doctest.h>

#include "llama/json_file.hpp"
#include "llama/unicode.hpp"

namespace {

TEST_CASE("each kind of tokenizer.json gives the recorded tokens") {
  const std::filesystem::path folder = "tests/llama/tokenizers";
  const llama::Json expected = llama::Json::parse(std::ifstream(folder / "expected.json"));
  REQUIRE(expected["tokens"].size() == 4);
  for (const auto& file : expected["tokens"].items()) {
    const llama::Tokenizer tokenizer(folder / file.key());
    for (std::size_t i = 0; i < expected["texts"].size(); ++i) {
      const std::string text = expected["texts"][i];
      INFO(file.key(), ": ", text);
      CHECK(tokenizer.encode_framed(text) == file.value()[i].get<std::vector<int>>());
    }
    const std::string text = "the café 🙂\n 12";
    std::string decoded;
    for (const int token : tokenizer.encode_framed(text)) decoded += tokenizer.bytes_of(token);
    CHECK(decoded.substr(decoded.starts_with(' ') ? 1 : 0) == text);
    CHECK_THROWS_WITH((void)tokenizer.encode("caf\xE9"), doctest::Contains("not valid UTF-8"));
  }
}

TEST_CASE("streamed text waits for the end of a character") {
  std::string pending = "a\xF0\x9F";
  CHECK(llama::take_whole_characters(pending) == "a");
  CHECK(llama::take_whole_characters(pending += '\x99').empty());
  CHECK(llama::take_whole_characters(pending += '\x82') == "🙂");
  CHECK(llama::take_whole_characters(pending += "\xFF.") == "\uFFFD.");
  CHECK(pending.empty());
}

}  // namespace
