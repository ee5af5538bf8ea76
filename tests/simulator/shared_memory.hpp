// A program's shared memory: the arena from the bottom, and buffers from the top.
#pragma once

#include <cstddef>

#include "cluster.hpp"
#include "fibres.hpp"

namespace tegula::simulator {

constexpr unsigned kSharedBytes = 227 << 10;

/// These bytes, which must be in shared memory.
std::byte* shared_bytes(unsigned address, std::size_t count);

/// Where a byte lies once the 16-byte units of its `span`-byte row are swizzled.
constexpr unsigned swizzled(unsigned address, unsigned span) { return address ^ (address >> 3 & (span - 16)); }

/// Runs `body` on the shared memory of another program of the cluster.
template <class Body>
void reach_into(int member, const Body& body) {
  const bool is_another = member != current_member;  // A running warp looks as if it had ended.
  in_member(member, [&] {
    if (is_another && member_has_ended()) fail("a program has ended while its cluster still uses its shared memory");
    body();
  });
}

/// Checks that no copy or signal outlives a program, and lets its stores arrive.
void end_copies();

/// Checks that no wgmma outlives a program.
void end_products();

}  // namespace tegula::simulator
