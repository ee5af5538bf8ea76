// Races between programs, inputs that alias outputs, and reads of what nothing wrote.
//
// An access is taken to be ordered after another program's if that program has made a release since, and this one has
// made an acquire. Every true order has both, so what is reported is a race; which atomics they were is not followed.
#pragma once

#include "program.hpp"

namespace tegula::detail {

inline unsigned* releases_of(unsigned program_number) {
  return this_program.launch->releases + (program_number & this_program.launch->releases_mask);
}

inline Visit visit_now(Use use, int line) {
  const unsigned releases = load_atomically<relaxed, unsigned>(releases_of(this_program.number));
  return {this_program.number + 1, is_atomic(use), releases < 0x7fff ? releases : 0x7fff,
          unsigned(line <= 0xffff ? line : 0)};
}

inline bool comes_before(Visit earlier, Visit mine) {
  if (earlier.program == 0 || earlier.program == mine.program) return true;
  // The value that a relaxed atomic returns can show that the others are done, as a last arriver's does.
  if (earlier.atomic != 0) return mine.atomic != 0 || this_program.made_atomic;
  return this_program.acquired &&
         load_atomically<relaxed, unsigned>(releases_of(unsigned(earlier.program) - 1)) != earlier.releases;
}

inline bool fills_cells(const CheckedRegion& region, const Finding& finding) {
  return region.history != nullptr && ((finding.address | finding.bytes) & ((1 << region.cell_bits) - 1)) == 0;
}

/// Enters the access in each of its cells. If it races with another, says which in `finding`.
inline bool races(const CheckedRegion& region, Visit mine, Finding& finding) {
  // Programs may each have their own part of a cell that the kernel takes as narrower elements.
  if (!fills_cells(region, finding)) return false;
  const auto my_word = __builtin_bit_cast(uint64_t, mine);
  const auto unordered_with = [&](uint64_t word, bool wrote) {
    finding.other = __builtin_bit_cast(Visit, word);
    finding.other_wrote = wrote;
    return !comes_before(finding.other, mine);
  };
  uint64_t* cell = region.history + 2 * ((finding.address - region.history_begin) >> region.cell_bits);
  for (int left = finding.bytes >> region.cell_bits; left > 0; --left, cell += 2) {
    if (writes(finding.use)) {
      // An atomic hides no earlier store, and the first stands for the rest.
      const auto replace = [&](uint64_t old) { return mine.atomic != 0 && old != 0 ? old : my_word; };
      if (unordered_with(update_word(cell, replace), true)) return true;
      if (unordered_with(load_atomically<relaxed, uint64_t>(cell + 1), false)) return true;
    } else {
      // A reader that may still be running is the one that a later writer must be told of.
      update_word(cell + 1, [&](uint64_t old) {
        const auto reader = __builtin_bit_cast(Visit, old);
        return (mine.atomic & reader.atomic) == 0 && comes_before(reader, mine) ? my_word : old;
      });
      if (unordered_with(load_atomically<relaxed, uint64_t>(cell), true)) return true;
    }
  }
  return false;
}

/// A pointer to const may alias an output only lane for lane: the program has not yet written what it reads there, and
/// writes an element from the lane that read it.
inline bool is_aliased(const CheckedRegion& region, Visit mine, bool has_lanes, Finding& finding) {
  if (!fills_cells(region, finding) || finding.use == Use::kAtomicLoad) return false;
  const uint64_t cell = (finding.address - region.history_begin) >> region.cell_bits;
  finding.other_wrote = finding.through_const;
  if (finding.through_const) {
    finding.other = __builtin_bit_cast(Visit, load_atomically<relaxed, uint64_t>(region.history + 2 * cell));
    if (finding.other.program == mine.program) return true;
  }
  if (region.const_reads == nullptr || !has_lanes || !(finding.through_const || writes(finding.use))) return false;
  const auto by_other_lane = [&](ConstRead read) {
    return read.program == mine.program && read.position != unsigned(finding.position);
  };
  if (finding.through_const) {
    update_word(region.const_reads + cell, [&](uint64_t old) {
      auto read = __builtin_bit_cast(ConstRead, old);
      if (by_other_lane(read)) {
        read.position = kSeveralLanes;
      } else {
        read = {mine.program, unsigned(finding.position), mine.line < 1 << 13 ? unsigned(mine.line) : 0};
      }
      return __builtin_bit_cast(uint64_t, read);
    });
    return false;
  }
  const auto read = __builtin_bit_cast(ConstRead, load_atomically<relaxed, uint64_t>(region.const_reads + cell));
  finding.other = {read.program, 0, 0, read.line};
  return by_other_lane(read);
}

/// f(word, bits) for each word of `written` that has some of these bytes' bits.
template <class F>
void each_written_word(const CheckedRegion& region, uint64_t address, int bytes, const F& f) {
  for (uint64_t at = address - region.written_begin; region.written != nullptr && bytes > 0;) {
    const int count = lesser(bytes, int(32 - at % 32));
    f(region.written + at / 32, ~0U >> (32 - count) << at % 32);
    at += count, bytes -= count;
  }
}

/// A struct may have padding, so it counts as written once any of it is.
inline bool is_written(const CheckedRegion& region, uint64_t address, int bytes, bool is_record) {
  bool whole = true, partly = false;
  each_written_word(region, address, bytes, [&](unsigned* word, unsigned bits) {
    const unsigned set = load_atomically<relaxed, unsigned>(word) & bits;
    whole &= set == bits, partly |= set != 0;
  });
  return whole || (is_record && partly);
}

inline void mark_written(const CheckedRegion& region, uint64_t address, int bytes) {
  each_written_word(region, address, bytes, [](unsigned* word, unsigned bits) {
    update_word(word, [bits](unsigned old) { return old | bits; });
  });
}

/// Comes just before an atomic. The program ends here if it seems to be waiting for one that has failed.
TG_OUTLINED void note_order(unsigned order) {
  bool forsaken = false;
  if (thread() == 0) {
    this_program.made_atomic = true;
    this_program.acquired |= (order & acquire) != 0;
    if (!TG_CHECK_BOUNDS && (order & release) != 0) {
      update_word(releases_of(this_program.number), [](unsigned old) { return old + 1; });
    }
    forsaken = load_atomically<relaxed, unsigned>(&this_program.launch->failed) != kNoProgram &&
               ++this_program.atomics_since_failure > 256;
  }
  if (in_any_thread(forsaken)) end_program();
}

}  // namespace tegula::detail
