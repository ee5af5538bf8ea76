// The threads reach shared memory through the generic proxy, and wgmma and the copy engine through the async one. A
// thread's access is ordered before one of theirs only once that thread has passed a fence.proxy.async.
#pragma once

#include <vector>

namespace tegula::simulator {

constexpr unsigned kLineBytes = 128;  // No two tiles or boxes share one.

/// The current thread reads or writes up to 16 aligned bytes.
void note_thread_access(unsigned address, bool write);

/// These fail unless every access by a thread that conflicts has been fenced.
void check_async_read(unsigned address, unsigned bytes);
void check_async_write(unsigned address, unsigned bytes);

/// The lines that the current thread has written and not fenced. Whoever it hands them to must fence them.
std::vector<unsigned> take_writes();

void forget_thread_accesses();

}  // namespace tegula::simulator
