// What is known of an integer's low bits, and why no more is.
#pragma once
#include <cstdint>

namespace tegula::detail {

/// Why the next bit of a number is not known. Of two causes the later is given, as it is the surer one.
struct Cause {
  enum Kind {
    kUnknown,    // It comes from memory or a division, so it may well be aligned.
    kIndex,      // It counts programs, lanes or steps.
    kOddTensor,  // It is an extent or a stride of a tensor whose rows are not aligned.
    kOddArgument,
  };

  Kind kind = kUnknown;
  int parameter = -1;
};

/// The number is `value` modulo 2^bits.
struct Residue {
  static constexpr int kAllBits = 64;

  int bits = 0;
  std::uint64_t value = 0;
  Cause cause = {};

  static Residue exactly(std::int64_t number) { return {kAllBits, static_cast<std::uint64_t>(number)}; }
  static Residue unknown(Cause why) { return {0, 0, why}; }

  [[nodiscard]] bool is_exact() const { return bits == kAllBits; }
  /// How many of the lowest bits are known to be 0.
  [[nodiscard]] int zeros() const;
  [[nodiscard]] Residue lowest(int count) const;
};

/// What holds for a number that may be either.
Residue either(Residue a, Residue b);

Residue operator+(Residue a, Residue b);
Residue operator-(Residue a, Residue b);
Residue operator*(Residue a, Residue b);
Residue operator/(Residue a, Residue b);
Residue operator%(Residue a, Residue b);
Residue operator&(Residue a, Residue b);
Residue operator|(Residue a, Residue b);
Residue operator^(Residue a, Residue b);
Residue operator<<(Residue a, Residue count);
/// For a number of `width` bits, whatever is shifted in above them.
Residue shifted_right(Residue a, Residue count, int width);

}  // namespace tegula::detail
