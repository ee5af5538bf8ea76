// The text around a question that an instruct model was trained on.
#pragma once
#include <filesystem>
#include <optional>
#include <string>

namespace llama {

/// The conversation up to the start of the answer, or nothing if the model has no chat template. The template is a
/// program in Jinja, which is not run: its format is recognised by its markers.
std::optional<std::string> chat_text(const std::filesystem::path& folder, const std::string& question);

}  // namespace llama
