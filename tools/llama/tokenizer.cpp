#include "llama/tokenizer.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "llama/json_file.hpp"
#include "llama/unicode.hpp"

namespace llama {
namespace {

constexpr std::string_view kSpaceMark = "▁";
constexpr const char* kByteLevelWords = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// A byte-level vocabulary spells a byte as that character of Latin-1 if it is visible, and the others from U+0100 on.
const std::u32string& byte_spellings() {
  static const std::u32string spellings = [] {
    std::u32string all;
    char32_t spare = 256;
    for (char32_t b = 0; b < 256; ++b) all += (b > 32 && b < 127) || (b > 160 && b != 173) ? b : spare++;
    return all;
  }();
  return spellings;
}

std::string spelt_bytes(const std::string& bytes) {
  std::string spelling;
  for (const unsigned char byte : bytes) spelling += utf8(byte_spellings()[byte]);
  return spelling;
}

std::string unspelt_bytes(const std::string& spelling) {
  std::string bytes;
  for (const char32_t letter : code_points(spelling)) {
    const std::size_t byte = byte_spellings().find(letter);
    if (byte == std::u32string::npos) return spelling;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string fallback_name(unsigned char byte) { return fmt::format("<0x{:02X}>", byte); }

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at; !from.empty() && (at = text.find(from)) != std::string::npos;
       text.remove_prefix(at + from.size())) {
    result.append(text.substr(0, at)).append(to);
  }
  return result.append(text);
}

std::string stripped(const std::string& text, bool front, bool back) {
  if (!front && !back) return text;
  const std::u32string points = code_points(text);
  std::size_t begin = 0, end = points.size();
  while (front && begin < end && is_white_space(points[begin])) ++begin;
  while (back && begin < end && is_white_space(points[end - 1])) --end;
  std::string result;
  while (begin < end) result += utf8(points[begin++]);
  return result;
}

std::uint64_t pair_key(int left, int right) { return std::uint64_t{unsigned(left)} << 32 | unsigned(right); }

[[noreturn]] void refuse_step(const char* section, const Json& step) {
  fail("this `{}` is not supported: {:.200}", section, step.dump());
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& file) {
  read_json(file, [&](const Json& json) {
    read_normalizer(field<Json>(json, "normalizer", Json()));
    read_pre_tokenizer(field<Json>(json, "pre_tokenizer", Json()));
    if (!json.contains("model")) fail("`model` is missing.");
    read_model(json["model"]);
    read_added_tokens(field<Json>(json, "added_tokens", Json::array()));
    read_post_processor(field<Json>(json, "post_processor", Json()));
  });
}

void Tokenizer::read_normalizer(const Json& step) {
  if (step.is_null()) return;
  const auto type = field<std::string>(step, "type");
  if (type == "Sequence") {
    for (const Json& each : field<Json>(step, "normalizers")) read_normalizer(each);
  } else if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    normalizers_.emplace_back([type](const std::string& text) { return in_normal_form(type, text); });
  } else if (type == "Prepend") {
    normalizers_.emplace_back(
        [prefix = field<std::string>(step, "prepend")](const auto& text) { return prefix + text; });
  } else if (type == "Replace" && field<Json>(step, "pattern").contains("String")) {
    const auto from = field<std::string>(step["pattern"], "String"), to = field<std::string>(step, "content");
    normalizers_.emplace_back([from, to](const std::string& text) { return replaced(text, from, to); });
  } else {
    refuse_step("normalizer", step);
  }
}

void Tokenizer::read_pre_tokenizer(const Json& step) {
  if (step.is_null()) return;
  const auto isolate = [&](const Pattern& pattern) {
    splitters_.emplace_back([pattern](const std::string& text, bool) { return pattern.isolate(text); });
  };
  const auto rewrite = [&](auto change) {
    splitters_.emplace_back([change](const std::string& text, bool is_first) { return Words{change(text, is_first)}; });
  };
  const auto type = field<std::string>(step, "type");
  if (type == "Sequence") {
    for (const Json& each : field<Json>(step, "pretokenizers")) read_pre_tokenizer(each);
  } else if (type == "Split" && field<std::string>(step, "behavior") == "Isolated") {
    const auto pattern = field<Json>(step, "pattern");
    const bool is_literal = pattern.contains("String");
    isolate(Pattern(field<std::string>(pattern, is_literal ? "String" : "Regex"), is_literal));
  } else if (type == "Digits") {
    isolate(Pattern(field<bool>(step, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)"));
  } else if (type == "ByteLevel") {
    byte_level_ = true;
    if (field<bool>(step, "add_prefix_space", true)) {
      rewrite([](const std::string& text, bool) { return text.starts_with(' ') ? text : ' ' + text; });
    }
    if (field<bool>(step, "use_regex", true)) isolate(Pattern(kByteLevelWords));
    rewrite([](const std::string& text, bool) { return spelt_bytes(text); });
  } else if (type == "Metaspace" && field<std::string>(step, "replacement") == kSpaceMark) {
    const auto scheme =
        field<std::string>(step, "prepend_scheme", field<bool>(step, "add_prefix_space", true) ? "always" : "never");
    rewrite([scheme](const std::string& text, bool is_first) {
      const std::string marked = replaced(text, " ", kSpaceMark);
      const bool prepends = (scheme == "always" || (scheme == "first" && is_first)) && !marked.starts_with(kSpaceMark);
      return prepends ? std::string(kSpaceMark) + marked : marked;
    });
    if (field<bool>(step, "split", true)) isolate(Pattern(fmt::format("{0}[^{0}]*", kSpaceMark)));
  } else {
    refuse_step("pre_tokenizer", step);
  }
}

void Tokenizer::read_model(const Json& model) {
  if (const auto type = field<std::string>(model, "type", "BPE"); type != "BPE") {
    fail("the `model` is of type {}, and only BPE is supported.", type);
  }
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!field<std::string>(model, affix, "").empty()) fail("`{}` is not supported.", affix);
  }
  byte_fallback_ = field<bool>(model, "byte_fallback", false);
  fuses_unknown_ = field<bool>(model, "fuse_unk", false);
  whole_words_first_ = field<bool>(model, "ignore_merges", false);
  ids_ = field<decltype(ids_)>(model, "vocab");
  for (const auto& [text, id] : ids_) bytes_[id] = byte_level_ ? unspelt_bytes(text) : replaced(text, kSpaceMark, " ");
  for (int byte = 0; byte_fallback_ && byte < 256; ++byte) {
    if (const auto found = ids_.find(fallback_name(byte)); found != ids_.end()) bytes_[found->second] = char(byte);
  }
  const auto id_of = [&](const std::string& text, const char* user) {
    const auto found = ids_.find(text);
    if (found == ids_.end()) fail("`{}` needs the token \"{}\", which `vocab` lacks.", user, text);
    return found->second;
  };
  if (const auto name = field<std::string>(model, "unk_token", ""); !name.empty()) unknown_ = id_of(name, "unk_token");
  int rank = 0;
  for (const Json& merge : model.at("merges")) {
    // Older files have "a b" in place of ["a", "b"].
    std::string left = merge.is_array() ? merge.at(0) : merge, right = merge.is_array() ? merge.at(1) : Json("");
    if (const std::size_t space = left.find(' '); !merge.is_array() && space != std::string::npos) {
      right = left.substr(space + 1);
      left.resize(space);
    }
    merges_[pair_key(id_of(left, "merges"), id_of(right, "merges"))] = {rank++, id_of(left + right, "merges")};
  }
}

void Tokenizer::read_added_tokens(const Json& tokens) {
  for (const Json& token : tokens) {
    if (field<bool>(token, "single_word", false)) refuse_step("single_word", token);
    const auto text = field<std::string>(token, "content");
    const int id = field<int>(token, "id");
    bytes_[id] = field<bool>(token, "special", false) ? "" : text;
    if (text.empty()) continue;
    const bool is_normalised = field<bool>(token, "normalized", false);
    (is_normalised ? added_normalised_ : added_raw_)
        .push_back({is_normalised ? normalised(text) : text, id, field<bool>(token, "lstrip", false),
                    field<bool>(token, "rstrip", false)});
  }
}

void Tokenizer::read_post_processor(const Json& step) {
  if (step.is_null()) return;
  const auto type = field<std::string>(step, "type");
  if (type == "Sequence") {
    for (const Json& each : field<Json>(step, "processors")) read_post_processor(each);
  } else if (type == "TemplateProcessing") {
    std::vector<int>* side = &before_;
    for (const Json& piece : field<Json>(step, "single")) {
      if (piece.contains("Sequence")) {
        side = &after_;
        continue;
      }
      const auto name = field<std::string>(field<Json>(piece, "SpecialToken"), "id");
      const auto ids = field<std::vector<int>>(field<Json>(field<Json>(step, "special_tokens"), name), "ids");
      side->insert(side->end(), ids.begin(), ids.end());
    }
  } else if (type != "ByteLevel") {  // That one only adjusts offsets.
    refuse_step("post_processor", step);
  }
}

std::string Tokenizer::normalised(std::string text) const {
  for (const auto& normalise : normalizers_) text = normalise(text);
  return text;
}

// Of the added tokens that begin first, the longest wins.
void Tokenizer::cut_at(const std::vector<AddedToken>& added, const std::string& text, std::vector<int>& tokens,
                       const PlainText& between) {
  std::size_t done = 0;
  bool strips_front = false;
  const auto flush = [&](std::size_t end, bool strips_back) {
    const std::string plain = stripped(text.substr(done, end - done), strips_front, strips_back);
    if (!plain.empty()) between(plain, done == 0);
  };
  for (std::size_t at = 0; at < text.size(); at = std::max(at + 1, done)) {
    const AddedToken* found = nullptr;
    for (const AddedToken& token : added) {
      if (token.text[0] != text[at] || text.compare(at, token.text.size(), token.text) != 0) continue;
      if (found == nullptr || token.text.size() > found->text.size()) found = &token;
    }
    if (found == nullptr) continue;
    flush(at, found->strips_left);
    tokens.push_back(found->id);
    done = at + found->text.size();
    strips_front = found->strips_right;
  }
  flush(text.size(), false);
}

std::vector<int> Tokenizer::symbols_of(const std::string& word) const {
  std::vector<int> symbols;
  bool was_unknown = false;
  for (const char32_t point : code_points(word)) {
    const std::string letter = utf8(point);
    const bool follows_unknown = std::exchange(was_unknown, false);
    if (const auto found = ids_.find(letter); found != ids_.end()) {
      symbols.push_back(found->second);
    } else if (byte_fallback_ && std::ranges::all_of(letter, [&](char b) { return ids_.contains(fallback_name(b)); })) {
      for (const char byte : letter) symbols.push_back(ids_.at(fallback_name(byte)));
    } else if (unknown_ >= 0) {
      if (!(fuses_unknown_ && follows_unknown)) symbols.push_back(unknown_);
      was_unknown = true;
    }
  }
  return symbols;
}

// Merges the neighbours of lowest rank, leftmost first, until none can be. A whole text may be one word, hence the
// heap.
void Tokenizer::encode_word(const std::string& word, std::vector<int>& tokens) const {
  if (const auto found = ids_.find(word); whole_words_first_ && found != ids_.end()) {
    return tokens.push_back(found->second);
  }
  constexpr int kMerged = -1;
  std::vector<int> symbols = symbols_of(word);
  const int count = static_cast<int>(symbols.size());
  std::vector<int> previous(count), next(count);
  const auto merge_at = [&](int left) -> const Merge* {
    if (left < 0 || next[left] == count) return nullptr;
    const auto found = merges_.find(pair_key(symbols[left], symbols[next[left]]));
    return found == merges_.end() ? nullptr : &found->second;
  };
  using RankAndPlace = std::pair<int, int>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> offers;
  const auto offer = [&](int left) {
    if (const Merge* merge = merge_at(left)) offers.emplace(merge->rank, left);
  };
  for (int i = 0; i < count; ++i) {
    previous[i] = i - 1;
    next[i] = i + 1;
    offer(i);
  }
  while (!offers.empty()) {
    const auto [rank, left] = offers.top();
    offers.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;  // One of the two has been merged since.
    symbols[left] = merge->result;
    symbols[next[left]] = kMerged;
    next[left] = next[next[left]];
    if (next[left] != count) previous[next[left]] = left;
    offer(previous[left]);
    offer(left);
  }
  for (int i = 0; i < count; i = next[i]) tokens.push_back(symbols[i]);
}

std::vector<int> Tokenizer::encode(const std::string& text) const {
  if (valid_utf8(text) != text) fail("the prompt is not valid UTF-8. Convert it, for example with iconv.");
  std::vector<int> tokens;
  cut_at(added_raw_, text, tokens, [&](const std::string& raw, bool starts_text) {
    cut_at(added_normalised_, normalised(raw), tokens, [&](const std::string& plain, bool starts_raw) {
      Words words{plain};
      for (const auto& split : splitters_) {
        Words finer;
        for (const std::string& word : words) {
          std::ranges::move(split(word, starts_text && starts_raw && finer.empty()), std::back_inserter(finer));
        }
        words = std::move(finer);
      }
      for (const std::string& word : words) encode_word(word, tokens);
    });
  });
  return tokens;
}

std::vector<int> Tokenizer::encode_framed(const std::string& text) const {
  std::vector<int> tokens = encode(text);
  tokens.insert(tokens.begin(), before_.begin(), before_.end());
  tokens.insert(tokens.end(), after_.begin(), after_.end());
  return tokens;
}

std::string Tokenizer::bytes_of(int token) const {
  const auto found = bytes_.find(token);
  return found == bytes_.end() ? "" : found->second;
}

}  // namespace llama
