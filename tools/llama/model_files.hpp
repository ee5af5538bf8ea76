// A Hugging Face model's folder: its configuration and its weights.
#pragma once
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <tegula/element_type.hpp>
#include <vector>

#include "llama/config.hpp"

namespace llama {

/// Reads config.json, and generation_config.json if there is one.
Config read_config(const std::filesystem::path& folder);

/// The tensors of model.safetensors, or of the shards that model.safetensors.index.json lists.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& folder);

  [[nodiscard]] tegula::ElementType element(const std::string& name) const { return find(name).element; }
  /// The elements of a tensor that must have this shape, converted to `f16` or `bf16`.
  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& name, const std::vector<std::int64_t>& shape) const;

 private:
  struct Entry {
    std::filesystem::path file;
    tegula::ElementType element;
    std::vector<std::int64_t> shape;
    std::uint64_t offset, bytes;
  };

  void list(const std::filesystem::path& file);
  [[nodiscard]] const Entry& find(const std::string& name) const;

  std::filesystem::path folder_;
  std::map<std::string, Entry> entries_;
};

}  // namespace llama
