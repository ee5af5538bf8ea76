// JSON for the commands' results. The library behind it is slow to compile, so only json.cpp sees it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace tegula::tools {

class Json {
 public:
  Json() = default;  ///< null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  /// JSON has no number for what is not finite, so those become "nan", "inf" and "-inf".
  Json(double number);
  template <class T>
  requires std::is_integral_v<T> Json(T value)
      : compact_(std::is_same_v<T, bool> ? (value ? "true" : "false") : std::to_string(value)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  static Json array(const std::vector<Json>& items);
  static Json object(const std::vector<std::pair<std::string, Json>>& fields);

  /// Indented, with a final newline.
  std::string text() const;

 private:
  std::string compact_ = "null";
};

struct PeerResult {
  std::string case_name;
  std::string peer;
  double microseconds = 0;
};

struct PeerResults {
  std::string device;
  std::vector<PeerResult> results;
};

/// Reads what tools/peers/peers.py wrote.
PeerResults read_peer_results(const std::string& path);

}  // namespace tegula::tools
