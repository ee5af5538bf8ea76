#include "llama/chat.hpp"

#include <iterator>

#include "llama/json_file.hpp"

namespace llama {
namespace {

std::string template_in_settings(const Json& settings) {
  const Json given = field<Json>(settings, "chat_template", "");
  if (!given.is_array()) return field<std::string>(settings, "chat_template", "");
  for (const Json& named : given) {
    if (field<std::string>(named, "name") == "default") return field<std::string>(named, "template");
  }
  fail("no `chat_template` has the name \"default\". Write the conversation out in --prompt, and add --raw.");
}

// The system message that a ChatML template spells out, for conversations that have none.
std::string default_system_turn(const std::string& jinja) {
  const std::string start = "<|im_start|>system", end = "<|im_end|>";
  for (std::size_t at = 0; (at = jinja.find(start, at)) != std::string::npos;) {
    at += start.size();
    std::string message = jinja.substr(at, jinja.find(end, at) - at);
    message.erase(0, message.starts_with("\\n") ? 2 : 1);
    if (message.find_first_of("'\"{\\") == std::string::npos) return start + "\n" + message + end + "\n";
  }
  return "";
}

}  // namespace

std::optional<std::string> chat_text(const std::filesystem::path& folder, const std::string& question) {
  std::filesystem::path path = folder / "chat_template.jinja";
  std::string jinja;
  if (std::ifstream file{path}) {
    jinja.assign(std::istreambuf_iterator<char>(file), {});
  } else if (exists(path.replace_filename("tokenizer_config.json"))) {
    jinja = read_json(path, template_in_settings);
  }
  if (jinja.empty()) return std::nullopt;
  std::erase(jinja, '\r');
  const auto has = [&](const char* marker) { return jinja.find(marker) != std::string::npos; };
  if (has("<|im_start|>") && !has("<|im_sep|>")) {
    return default_system_turn(jinja) + "<|im_start|>user\n" + question + "<|im_end|>\n<|im_start|>assistant\n";
  }
  if (has("<|start_header_id|>")) {
    return "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n" + question +
           "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n";
  }
  if (has("[INST]")) return "<s>[INST] " + question + " [/INST]";
  if (has("<|user|>") && !has("<|end|>")) return "<|user|>\n" + question + "</s>\n<|assistant|>\n";
  fail("{}: the chat template is of an unknown format. Write the conversation out in --prompt, and add --raw.",
       path.string());
}

}  // namespace llama
