// The byte format of cache entries and bundles: little-endian numbers and counted strings, then a checksum.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tegula/code.hpp>

#include "compile/facts.hpp"

namespace tegula::detail {

class RecordWriter {
 public:
  void number(std::uint64_t value);
  void string(std::string_view value);
  void counts(const std::vector<int>& values);
  /// Bundles hold these too, so a change to one needs a new bundle format.
  void code(const Code& value);
  void plan(const Plan& value);
  void facts(const Facts& value);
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
  std::vector<int> counts();
  Code code();
  Plan plan();
  Facts facts();
  /// As the first formats have them: 31 parameters, and the top bit for any grid.
  Facts facts_in_one_word();
  [[nodiscard]] bool sound() const { return sound_; }
  [[nodiscard]] bool finished() const { return rest_.empty(); }

 private:
  std::string_view take(std::uint64_t count);
  std::uint64_t number_up_to(std::uint64_t limit);
  int count() { return static_cast<int>(number_up_to(1 << 30)); }
  /// Of a list, each of whose items takes at least a number.
  std::size_t length() { return number_up_to(rest_.size() / 8); }

  std::string_view rest_;
  bool sound_ = false;
};

}  // namespace tegula::detail
