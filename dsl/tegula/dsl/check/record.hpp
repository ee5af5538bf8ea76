// What a checked kernel and the runtime tell each other, through the device's memory.
#pragma once

#include "../traits.hpp"

namespace tegula::detail {

/// The memory that one argument refers to.
struct CheckedRegion {
  uint64_t begin, end;
  int element_bytes;
  bool read_only;
  bool unbounded;    // a raw pointer, of which only `begin` is known
  bool bounds_only;  // too large for a history

  // Two words for each cell of 2^cell_bits bytes: its last writer, and a reader. Overlapping regions share them.
  uint64_t* history;
  uint64_t history_begin;
  int cell_bits;
  // A `ConstRead` for each cell, if some of the regions that overlap are read-only and some are not.
  uint64_t* const_reads;

  // A bit for each byte of the allocation that something has written. Null if all of it may have been.
  unsigned* written;
  uint64_t written_begin;
};

enum class Fault {
  kNone,
  kOutside,
  kMisaligned,
  kUnwritten,
  kRace,
  kOverflow,
  kDivision,
  kFailedCheck,
  kAliased,
  kNoMultiple,
  kNoSuchLane,
  kMisfit,
  kAccessInMap,
  kChangingSource
};
enum class Use { kLoad, kStore, kAtomicLoad, kAtomicStore, kAtomicUpdate };

constexpr bool is_atomic(Use use) { return use >= Use::kAtomicLoad; }
constexpr bool writes(Use use) { return use != Use::kLoad && use != Use::kAtomicLoad; }
constexpr bool reads(Use use) { return use != Use::kStore && use != Use::kAtomicStore; }

/// One program's access to a cell, as `history` has it.
struct Visit {
  uint64_t program : 32;  // plus one, so that 0 is no visit
  uint64_t atomic : 1;
  uint64_t releases : 15;  // that the program had made by then
  uint64_t line : 16;
};

/// The lane that read a cell through a pointer to const.
struct ConstRead {
  uint64_t program : 32;  // plus one
  uint64_t position : 19;
  uint64_t line : 13;
};
TG_CONSTANT(unsigned, kSeveralLanes, (1 << 19) - 1);

struct Finding {
  Fault fault = Fault::kNone;
  int position = 0;  // of the lane, in row-major order

  // Of an access.
  Use use = Use::kLoad;
  int bytes = 0;
  uint64_t address = 0, origin = 0;
  bool through_const = false;
  int region = -1;  // for the host to guess, if the address is in none
  bool other_wrote = false;
  Visit other = {};

  // Of arithmetic.
  char operation = 0;
  int64_t left = 0, right = 0;

  // Of a conversion to an integer of `bytes`.
  double real = 0;
  bool to_signed = false;
};

struct CheckReport {
  Finding finding;
  int rank, extents[4];  // from the last axis
  int line;
  char file[256], message[256];
};

TG_CONSTANT(unsigned, kNoProgram, ~0U);

/// The regions follow it in memory.
struct CheckedLaunch {
  unsigned failed = kNoProgram;  // the lowest program that found a fault
  unsigned lock = 0;
  CheckReport report = {};
  int region_count = 0;
  bool open = false;             // some argument may lead to memory that is in no region
  unsigned* releases = nullptr;  // a count for each program; a large grid's programs share them
  unsigned releases_mask = 0;
};

}  // namespace tegula::detail
