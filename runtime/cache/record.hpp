// The byte format of cache entries and bundles: little-endian numbers and counted strings, then a checksum.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/code.hpp>

namespace tegula::detail {

class RecordWriter {
 public:
  void number(std::uint64_t value);
  void string(std::string_view value);
  /// Bundles hold this too, so a change to it needs a new bundle format.
  void code(const Code& value);
  /// All that was written, with its checksum.
  [[nodiscard]] std::string sealed() const;

 private:
  std::string bytes_;
};

/// Once it has met damage, it gives zeros and empty strings.
class RecordReader {
 public:
  explicit RecordReader(std::string_view sealed);

  std::uint64_t number();
  std::string_view string();
  Code code();
  [[nodiscard]] bool sound() const { return sound_; }
  [[nodiscard]] bool finished() const { return rest_.empty(); }

 private:
  std::string_view take(std::uint64_t count);
  std::uint64_t number_up_to(std::uint64_t limit);

  std::string_view rest_;
  bool sound_ = false;
};

}  // namespace tegula::detail
