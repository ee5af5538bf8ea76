// A checked program's state, and how it reports a fault and stops. It never traps, which would end a GPU's context.
#pragma once

#include "../machine/atomics.hpp"
#include "../shape.hpp"
#include "record.hpp"
#include "site.hpp"

#if TG_GPU
#define TG_OUTLINED __noinline__ inline
#define TG_PER_PROGRAM __shared__
#else
#define TG_OUTLINED __attribute__((noinline)) inline
#define TG_PER_PROGRAM inline thread_local

/// For a debugger's breakpoint.
extern "C" TG_OUTLINED void tegula_check_failed() { asm volatile(""); }
#endif

namespace tegula::detail {

struct CheckedProgram {
  CheckedLaunch* launch;
  unsigned number;
  bool made_atomic, acquired;
  int atomics_since_failure;
  int lowest_fault;  // a position
  int first_filled;  // the lowest position that a load of integers has masked off
  int first_masked;  // the same of any load
  Site fetch;        // the latest, which stands for the loads that a pipeline makes
  bool vote;
};
TG_PER_PROGRAM CheckedProgram this_program;
// One for each thread, since a `check` of a plain condition fails with no barrier before the next read.
TG_PER_PROGRAM bool has_failed[kThreads];
TG_PER_PROGRAM bool is_in_map[kThreads];

#if TG_GPU

inline bool in_any_thread(bool mine) { return __syncthreads_or(mine) != 0; }
inline void lower_to(int& shared, int value) { atomicMin(&shared, value); }
inline void end_program() { asm volatile("exit;"); }

#else

inline bool in_any_thread(bool mine) {
  barrier();
  if (mine) this_program.vote = true;
  barrier();
  const bool result = this_program.vote;
  barrier();
  this_program.vote = false;
  return result;
}
inline void lower_to(int& shared, int value) { shared = lesser(shared, value); }

inline thread_local const char* program_frame;

inline thread_local void* program_exits[kThreads][5];
TG_OUTLINED void end_program() {
#if TG_SIMULATOR
  tegula_simulator_stop_early();
#endif
  __builtin_longjmp(program_exits[thread()], 1);
}

template <class Body>
TG_OUTLINED void call_outlined(const Body& body) {
  body();
}

#endif

template <class Body>
void run_checked(CheckedLaunch* launch, const Body& body) {
  if (thread() == 0) {
    const unsigned number = program(0) + programs(0) * (program(1) + programs(1) * program(2));
    this_program = {launch, number, false, false, 0, highest<int>, highest<int>, highest<int>, {}, false};
  }
  has_failed[thread()] = is_in_map[thread()] = false;
  barrier();
#if TG_GPU
  body();
#else
  program_frame = static_cast<const char*>(__builtin_frame_address(0));
  if (__builtin_setjmp(program_exits[thread()]) == 0) call_outlined(body);
#endif
}

/// Replaces a word of the device's memory with f of it, and gives what it was.
template <class Word, class F>
Word update_word(Word* at, const F& f) {
  for (Word seen = load_atomically<relaxed, Word>(at);;) {
    const Word wanted = f(seen), found = wanted == seen ? seen : compare_exchange<relaxed>(at, seen, wanted);
    if (found == seen) return seen;
    seen = found;
  }
}

/// The end of a text that is too long.
inline void copy_text(char (&to)[256], const char* text) {
  int length = 0;
  while (text[length] != 0) ++length;
  TG_ROLLED
  for (int skipped = greater(0, length - 255), i = 0; skipped + i < length; ++i) to[i] = text[skipped + i];
}

inline bool is_library_file(const char* file) {
  for (; *file != 0; ++file) {
    const char* prefix = "tegula/dsl/";
    for (const char* at = file; *prefix != 0 && *prefix == *at; ++at) ++prefix;
    if (*prefix == 0) return true;
  }
  return false;
}

/// One thread's report. That of the lowest program is kept.
TG_OUTLINED void publish(const Finding& finding, const Dims& dims, Site site, const char* message) {
  is_in_map[thread()] = false;  // The accesses below are not the user's.
  CheckedLaunch& launch = *this_program.launch;
  const unsigned me = this_program.number;
  has_failed[thread()] = true;
  if (update_word(&launch.failed, [me](unsigned old) { return old < me ? old : me; }) <= me) return;
  const bool loads =
      (finding.fault < Fault::kOverflow || finding.fault == Fault::kAliased) && finding.use == Use::kLoad;
  if (loads && this_program.fetch.file != nullptr && is_library_file(site.file)) {
    site = this_program.fetch;
  }
  CheckReport report{finding, dims.rank, {dims.extent[0], dims.extent[1], dims.extent[2], dims.extent[3]}, site.line};
  copy_text(report.file, site.file);
  copy_text(report.message, message);
  while (compare_exchange<acquire>(&launch.lock, 0U, 1U) != 0) note_atomic(false);
  if (load_atomically<relaxed, unsigned>(&launch.failed) == me) {
    TG_ROLLED
    for (unsigned at = 0; at < sizeof report; at += 4) {
      unsigned word;
      copy_bytes(&word, reinterpret_cast<const char*>(&report) + at, 4);
      store_atomically<relaxed>(reinterpret_cast<char*>(&launch.report) + at, word);
    }
  }
  store_atomically<release>(&launch.lock, 0U);
#if !TG_GPU
  tegula_check_failed();
#endif
}

/// Every thread calls it. If any has found a fault, the lowest lane's is reported and the program ends.
TG_OUTLINED void settle(const Finding& mine, const Dims& dims, Site site, const char* message = "") {
  const bool found = mine.fault != Fault::kNone;
  if (!in_any_thread(found || has_failed[thread()])) return;
  if (found) lower_to(this_program.lowest_fault, mine.position);
  barrier();
  if (found && mine.position == this_program.lowest_fault) publish(mine, dims, site, message);
  barrier();
  end_program();
}

}  // namespace tegula::detail
