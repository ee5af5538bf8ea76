#include "plan/residue.hpp"

#include <algorithm>
#include <bit>

namespace tegula::detail {
namespace {

std::uint64_t low_mask(int bits) {
  return bits >= Residue::kAllBits ? ~std::uint64_t{0} : (std::uint64_t{1} << bits) - 1;
}

Residue known(int bits, std::uint64_t value, Cause cause) {
  bits = std::clamp(bits, 0, Residue::kAllBits);
  return {bits, value & low_mask(bits), cause};
}

// Of two operands that leave so many bits of a result known, the cause of the one that leaves fewer.
Cause limiting(int a_bits, Cause a, int b_bits, Cause b) {
  return a_bits < b_bits || (a_bits == b_bits && a.kind >= b.kind) ? a : b;
}

Residue both_known(Residue a, Residue b, std::uint64_t value) {
  return known(std::min(a.bits, b.bits), value, limiting(a.bits, a.cause, b.bits, b.cause));
}

Residue complement(Residue a) { return known(a.bits, ~a.value, a.cause); }

}  // namespace

int Residue::zeros() const { return std::min(bits, std::countr_zero(value)); }

Residue Residue::lowest(int count) const { return known(std::min(bits, count), value, cause); }

Residue either(Residue a, Residue b) {
  const Residue shared = both_known(a, b, a.value);
  const int agreed = std::countr_zero(a.value ^ b.value);
  return agreed < shared.bits ? known(agreed, a.value, {Cause::kIndex}) : shared;
}

Residue operator+(Residue a, Residue b) { return both_known(a, b, a.value + b.value); }
Residue operator-(Residue a, Residue b) { return both_known(a, b, a.value - b.value); }
Residue operator^(Residue a, Residue b) { return both_known(a, b, a.value ^ b.value); }

Residue operator*(Residue a, Residue b) {
  const int by_a = a.bits + b.zeros();
  const int by_b = b.bits + a.zeros();
  // An index times a number from memory is as aligned as that number turns out to be.
  const bool scales = by_a == by_b && std::min(a.cause.kind, b.cause.kind) == Cause::kUnknown &&
                      std::max(a.cause.kind, b.cause.kind) == Cause::kIndex;
  return known(std::min(by_a, by_b), a.value * b.value, scales ? Cause{} : limiting(by_a, a.cause, by_b, b.cause));
}

Residue operator/(Residue a, Residue /*b*/) {
  return Residue::unknown(a.cause.kind == Cause::kIndex ? a.cause : Cause{});
}

// A divisor of 0 gives any lane at all, which may as well be this one.
Residue operator%(Residue a, Residue b) {
  const int zeros = std::min(b.zeros(), Residue::kAllBits - 1);
  return known(std::min(a.bits, zeros), a.value,
               limiting(a.bits, a.cause, zeros, zeros < b.bits ? Cause{Cause::kIndex} : b.cause));
}

Residue operator&(Residue a, Residue b) {
  const std::uint64_t zeros = (~a.value & low_mask(a.bits)) | (~b.value & low_mask(b.bits));
  const Residue shared = both_known(a, b, 0);
  return known(std::countr_one(zeros | low_mask(shared.bits)), a.value & b.value, shared.cause);
}

Residue operator|(Residue a, Residue b) { return complement(complement(a) & complement(b)); }

Residue operator<<(Residue a, Residue count) {
  if (count.bits < 16 || count.value >= Residue::kAllBits) return known(a.zeros(), 0, {});
  return a * Residue::exactly(static_cast<std::int64_t>(std::uint64_t{1} << count.value));
}

Residue shifted_right(Residue a, Residue count, int width) {
  if (count.bits < 16 || count.value >= Residue::kAllBits) return {};
  const int left = std::min(a.bits, width) - static_cast<int>(count.value);
  return known(left, a.value >> count.value, left >= 0 || a.cause.kind == Cause::kIndex ? a.cause : Cause{});
}

}  // namespace tegula::detail
