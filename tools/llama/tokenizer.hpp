// Text to tokens and back, as Hugging Face's tokenizer.json describes it: byte-pair encoding over bytes (Llama 3,
// SmolLM, Qwen) or over characters (Llama 2, Mistral).
#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace llama {

class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& file);

  /// `text` must be UTF-8. Special tokens that it spells out become their numbers.
  [[nodiscard]] std::vector<int> encode(const std::string& text) const;
  /// The same between the tokens that the model expects around a plain text, such as its first.
  [[nodiscard]] std::vector<int> encode_framed(const std::string& text) const;
  /// A token's bytes, which may be part of a character. A special or unknown token has none.
  [[nodiscard]] std::string bytes_of(int token) const;

 private:
  using Words = std::vector<std::string>;
  struct AddedToken {
    std::string text;
    int id;
    bool strips_left, strips_right;
  };
  struct Merge {
    int rank, result;
  };
  using PlainText = std::function<void(const std::string& text, bool is_first)>;

  void read_normalizer(const nlohmann::json& step);
  void read_pre_tokenizer(const nlohmann::json& step);
  void read_model(const nlohmann::json& model);
  void read_added_tokens(const nlohmann::json& tokens);
  void read_post_processor(const nlohmann::json& step);

  [[nodiscard]] std::string normalised(std::string text) const;
  static void cut_at(const std::vector<AddedToken>& added, const std::string& text, std::vector<int>& tokens,
                     const PlainText& between);
  [[nodiscard]] std::vector<int> symbols_of(const std::string& word) const;
  void encode_word(const std::string& word, std::vector<int>& tokens) const;

  std::vector<std::function<std::string(const std::string&)>> normalizers_;
  std::vector<std::function<Words(const std::string& text, bool is_first)>> splitters_;
  std::vector<AddedToken> added_raw_, added_normalised_;
  std::unordered_map<std::string, int> ids_;
  std::unordered_map<int, std::string> bytes_;
  std::unordered_map<std::uint64_t, Merge> merges_;  // by the pair's two numbers
  std::vector<int> before_, after_;
  int unknown_ = -1;
  bool byte_level_ = false, byte_fallback_ = false, fuses_unknown_ = false, whole_words_first_ = false;
};

}  // namespace llama
