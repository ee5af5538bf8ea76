#include "llama/model_files.hpp"

#include <set>
#include <tegula/buffer.hpp>

#include "llama/json_file.hpp"

namespace llama {
namespace {

using tegula::ElementType;

template <class T>
T positive(const Json& object, const std::string& name, std::optional<T> otherwise = {}) {
  const T value = field(object, name, otherwise);
  if (!(value > 0 && value <= 1 << 30)) fail("`{}` is {}, and must be above 0 and at most 2^30.", name, value);
  return value;
}

std::string one_of(const Json& object, const std::string& name, const std::vector<std::string>& supported) {
  const auto value = field<std::string>(object, name, supported.front());
  if (std::ranges::count(supported, value) != 0) return value;
  fail("`{}` is \"{}\", which is not supported. It must be one of {}.", name, value, Json(supported).dump());
}

RopeScaling rope_scaling_of(const Json& rope) {
  const auto type = one_of(rope, rope.contains("rope_type") ? "rope_type" : "type", {"default", "linear", "llama3"});
  if (type == "default") return {};
  if (type == "linear") return {positive<double>(rope, "factor")};
  const RopeScaling scaling{positive<double>(rope, "factor"),
                            positive<double>(rope, "original_max_position_embeddings"),
                            positive<double>(rope, "low_freq_factor"), positive<double>(rope, "high_freq_factor")};
  if (scaling.high_turns <= scaling.low_turns) fail("`high_freq_factor` must exceed `low_freq_factor`.");
  return scaling;
}

void add_end_tokens(const Json& json, Config& config) {
  const Json ends = field<Json>(json, "eos_token_id", Json::array());
  for (const Json& end : ends) config.end_tokens.push_back(field<int>({{"eos_token_id", end}}, "eos_token_id"));
}

Config config_of(const Json& json) {
  const auto family = one_of(json, "model_type", {"llama", "mistral", "qwen2"});
  one_of(json, "hidden_act", {"silu", "swish"});
  if (!field<Json>(json, "quantization_config", Json()).is_null()) {
    fail("`quantization_config` is not supported. Use the model's bf16, f16 or f32 weights.");
  }
  // Version 5 of transformers gathers RoPE's fields in one object.
  const Json rope = field<Json>(json, "rope_scaling", field<Json>(json, "rope_parameters", Json::object()));
  if (field<double>(rope, "partial_rotary_factor", field<double>(json, "partial_rotary_factor", 1)) != 1) {
    fail("a `partial_rotary_factor` other than 1 is not supported.");
  }
  if (field<bool>(json, "rope_interleaved", false)) fail("`rope_interleaved` is not supported.");

  Config c;
  c.vocabulary = positive<int>(json, "vocab_size");
  c.hidden = positive<int>(json, "hidden_size");
  c.intermediate = positive<int>(json, "intermediate_size");
  c.layers = positive<int>(json, "num_hidden_layers");
  c.heads = positive<int>(json, "num_attention_heads");
  c.shared_heads = positive<int>(json, "num_key_value_heads", c.heads);
  c.head_size = positive<int>(json, "head_dim", c.hidden / c.heads);
  if (c.heads % c.shared_heads != 0) fail("`num_key_value_heads` must divide `num_attention_heads`.");
  c.longest_context = positive<int>(json, "max_position_embeddings", 2048);
  if (field<bool>(json, "use_sliding_window", family == "mistral")) {  // Within the window it changes nothing.
    c.longest_context = std::min(c.longest_context, positive<int>(json, "sliding_window", c.longest_context));
  }
  c.tied_embeddings = field<bool>(json, "tie_word_embeddings", false);
  c.output_bias = field<bool>(json, "attention_bias", false);
  c.qkv_bias = c.output_bias || family == "qwen2";
  c.mlp_bias = field<bool>(json, "mlp_bias", false);
  c.epsilon = positive<double>(json, "rms_norm_eps", 1e-6);
  c.rope_theta = positive<double>(rope, "rope_theta", positive<double>(json, "rope_theta", 10000));
  c.rope_scaling = rope_scaling_of(rope);
  add_end_tokens(json, c);
  return c;
}

}  // namespace

Config read_config(const std::filesystem::path& folder) {
  if (!is_directory(folder)) fail("{} is not a folder. Give the one that holds config.json.", folder.string());
  Config config = read_json(folder / "config.json", config_of);
  if (const auto path = folder / "generation_config.json"; exists(path)) {
    read_json(path, [&](const Json& json) { add_end_tokens(json, config); });
  }
  return config;
}

Checkpoint::Checkpoint(const std::filesystem::path& folder) : folder_(folder) {
  std::set<std::string> files{"model.safetensors"};
  if (const auto index = folder / "model.safetensors.index.json"; !exists(folder / *files.begin())) {
    if (!exists(index)) fail("{} has neither model.safetensors nor model.safetensors.index.json.", folder.string());
    files.clear();
    read_json(index, [&](const Json& json) {
      for (const auto& entry : field<std::map<std::string, std::string>>(json, "weight_map"))
        files.insert(entry.second);
    });
  }
  for (const std::string& name : files) about_file(folder / name, [&] { list(folder / name); });
}

// A file is the length of its header, the header in JSON, and the tensors' bytes.
void Checkpoint::list(const std::filesystem::path& file) {
  std::ifstream in = open_model_file(file);
  const std::uint64_t size = file_size(file);
  std::uint64_t length = 0;
  if (!in.read(reinterpret_cast<char*>(&length), 8) || length > std::min<std::uint64_t>(size - 8, 100'000'000)) {
    fail("the file is truncated, or is not in the safetensors format. Download it again.");
  }
  std::string text(length, ' ');
  in.read(text.data(), std::ssize(text));
  const Json header = Json::parse(text);
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const auto [begin, end] = field<std::pair<std::uint64_t, std::uint64_t>>(entry, "data_offsets");
    if (begin > end || end > size - 8 - length) {
      fail("the file is truncated: its {} bytes do not hold `{}`. Download it again.", size, name);
    }
    const auto type = field<std::string>(entry, "dtype");
    const ElementType element = type == "BF16"  ? ElementType::BF16
                                : type == "F16" ? ElementType::F16
                                : type == "F32" ? ElementType::F32
                                                : ElementType::Other;
    entries_[name] = {file, element, field<std::vector<std::int64_t>>(entry, "shape"), 8 + length + begin, end - begin};
  }
}

const Checkpoint::Entry& Checkpoint::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("the weights in {} lack `{}`, which config.json needs.", folder_.string(), name);
  const Entry& entry = found->second;
  if (entry.element != ElementType::Other) return entry;
  fail("{}: the `dtype` of `{}` is not supported. It must be BF16, F16 or F32.", entry.file.string(), name);
}

template <class T>
std::vector<T> Checkpoint::read(const std::string& name, const std::vector<std::int64_t>& shape) const {
  const Entry& entry = find(name);
  return about_file(entry.file, [&] {
    if (entry.shape != shape) {
      fail("`{}` is {}, and config.json needs {}.", name, Json(entry.shape).dump(), Json(shape).dump());
    }
    const std::uint64_t count = shape.front() * (shape.size() > 1 ? shape.back() : 1);
    if (entry.bytes != count * size_of(entry.element)) fail("the `data_offsets` of `{}` do not suit its shape.", name);
    std::ifstream in(entry.file, std::ios::binary);
    in.seekg(static_cast<std::streamoff>(entry.offset));
    const auto read_as = [&]<class Stored>(Stored) {
      std::vector<Stored> stored(count);
      if (!in.read(reinterpret_cast<char*>(stored.data()), count * sizeof(Stored))) fail("`{}` cannot be read.", name);
      if constexpr (std::is_same_v<Stored, T>) {
        return stored;
      } else {
        std::vector<T> converted(count);
        std::ranges::transform(stored, converted.begin(), [](Stored x) { return T(static_cast<float>(x)); });
        return converted;
      }
    };
    if (entry.element == ElementType::F32) return read_as(float());
    return entry.element == ElementType::F16 ? read_as(tegula::f16()) : read_as(tegula::bf16());
  });
}

template std::vector<tegula::f16> Checkpoint::read(const std::string&, const std::vector<std::int64_t>&) const;
template std::vector<tegula::bf16> Checkpoint::read(const std::string&, const std::vector<std::int64_t>&) const;

}  // namespace llama
