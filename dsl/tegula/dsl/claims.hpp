// Finds two different kernels that have one TG_KERNEL name. The linker would silently give both the first one's text.
#pragma once

namespace tegula::detail {

// What one place in a program takes a kernel to be. Two places mean the same kernel if either digest is the same.
struct KernelClaim {
  unsigned long long digests[2];
  char file[112];  // The end of its path. A copy, since the claim may outlive a shared object.
};

// The claims on one name. It is an inline variable, so the linker merges exactly those whose classes it merges.
struct KernelClaims {
  enum Kind { kDeclared, kEmbedded };

  KernelClaim first[2];  // Of each kind.
  KernelClaim rival;
  int clashing_kinds;  // A bit for each. It is set last, and nothing is written after it.
};

constexpr unsigned long long claim_digest(unsigned long long digest, const char* text) {
  for (; *text != 0; ++text) digest = (digest ^ static_cast<unsigned char>(*text)) * 0x100000001b3;
  return digest | 1ULL << 63;  // Never 0, which stands for no claim.
}

constexpr const char* base_name(const char* path) {
  const char* name = path;
  for (; *path != 0; ++path) {
    if (*path == '/') name = path + 1;
  }
  return name;
}

// Static initialisers call it, which the loader runs one at a time.
inline bool claim_kernel(KernelClaims& claims, KernelClaims::Kind kind, unsigned long long digest,
                         unsigned long long other_digest, const char* file) {
  KernelClaim& first = claims.first[kind];
  if (claims.clashing_kinds != 0 || first.digests[0] == digest || first.digests[1] == other_digest) return true;
  KernelClaim& claim = first.digests[0] == 0 ? first : claims.rival;
  claim.digests[0] = digest;
  claim.digests[1] = other_digest;
  const auto length = __builtin_strlen(file);
  const auto kept = length < sizeof claim.file ? length : sizeof claim.file - 1;
  __builtin_memcpy(claim.file, file + length - kept, kept);
  if (&claim != &first) __atomic_store_n(&claims.clashing_kinds, 1 << kind, __ATOMIC_RELEASE);
  return true;
}

}  // namespace tegula::detail
