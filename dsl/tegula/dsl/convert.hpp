// The one conversion between layouts: in registers if it can be, else by shuffles, else through shared memory.
#pragma once

#include "roles.hpp"

namespace tegula::detail {

/// Where a conversion puts each lane in shared memory. The place is a sum of one weight for each bit of the index, so
/// a register's share of it is an immediate offset, and the weights keep both the writing and the reading threads of a
/// warp on different banks.
struct Image {
  int vector = 0;  // index bits that are registers on both sides, and travel together
  int rounds = 0;  // index bits that the image has no room for
  int weight[24] = {};
  int size = 1;

  constexpr Image(int bits, Layout from, Layout to, int element_bytes) {
    constexpr int kMostBytes = 32 << 10;
    const int common = register_bits(bits, from) & register_bits(bits, to);
    int placed = 0;
    for (int bit = 0; bit < bits && size * element_bytes * 2 <= 16; ++bit) {
      if ((common >> bit & 1) != 0) placed = vector |= append(bit, 0, 1);
    }
    const int unit = size, bank_bits = lesser(5, log2_ceil(128 / (unit * element_bytes)));
    for (int pass = 0; pass < 2; ++pass) {
      const int candidates = pass == 0 ? common : -1;
      for (int bit = bits - 1; bit >= 0 && element_bytes << (bits - count_bits(rounds)) > kMostBytes; --bit) {
        rounds |= candidates & ~vector & 1 << bit;
      }
    }
    placed |= rounds;
    int readers = 0, banks_of_readers = 0;
    for (int t = 0; t < bank_bits; ++t) readers |= 1 << (target(to, t) + 1) >> 1;
    for (int t = 0; t < bank_bits; ++t) {
      const int bit = target(from, t);
      if (bit < 0 || (placed >> bit & 1) != 0) continue;
      if ((readers >> bit & 1) != 0) banks_of_readers |= size;
      placed |= append(bit, 0, 1);
    }
    for (int bit = 0; bit < bits; ++bit) {
      if (((readers & ~placed) >> bit & 1) == 0) continue;
      int bank = unit;
      while ((banks_of_readers & bank) != 0) bank *= 2;
      banks_of_readers |= bank;
      placed |= append(bit, bank, unit << bank_bits);
    }
    for (int bit = 0; bit < bits; ++bit) {
      if ((placed >> bit & 1) == 0) append(bit, 0, unit);
    }
  }

  /// Gives `bit` the least weight that clears all earlier ones and is `residue` modulo `period`.
  constexpr int append(int bit, int residue, int period) {
    weight[bit] = size + ((residue - size) & (period - 1));
    size += weight[bit];
    return 1 << bit;
  }
};

template <class T, int BITS, Layout FROM, Layout TO>
int place_in_image(int index) {
  constexpr Image kImage(BITS, FROM, TO, sizeof(T));
  int place = 0;
  TG_UNROLL
  for (int bit = 0; bit < BITS; ++bit) place += (index >> bit & 1) * kImage.weight[bit];
  return place;
}

template <Layout TO, class T, class S, Layout FROM>
Held<T, S, TO> convert_through_memory(const Held<T, S, FROM>& from) {
  constexpr Image kImage(S::kBits, FROM, TO, sizeof(T));
  constexpr int kVector = kImage.vector, kRounds = kImage.rounds, kWidth = 1 << count_bits(kVector);
  constexpr int kFrom = register_bits(S::kBits, FROM), kWritten = kFrom & ~kVector & ~kRounds;
  constexpr int kTo = register_bits(S::kBits, TO), kRead = kTo & ~kVector & ~kRounds;
  constexpr int kRoundCount = 1 << count_bits(kRounds);
  constexpr int kWrites = 1 << count_bits(kWritten), kReads = 1 << count_bits(kRead);
  using Part = Vector<T, kWidth>;
  TG_MARK("convert shared");
  T* const image = scratch<T, kImage.size>();
  const int writer = first_index<FROM>(thread()), reader = first_index<TO>(thread());
  T* const written = image + place_in_image<T, S::kBits, FROM, TO>(writer);
  const T* const read = image + place_in_image<T, S::kBits, FROM, TO>(reader);
  Held<T, S, TO> to{};
  TG_UNROLL
  for (int count = 0; count < kRoundCount; ++count) {
    const int turn = deposit<kRounds>(count);
    barrier();  // the arena's last readers are done
    if (is_owner<FROM>() && ((writer ^ turn) & kRounds & ~kFrom) == 0) {
      TG_UNROLL
      for (int v = 0; v < kWrites; ++v) {
        const int index = deposit<kWritten>(v) | turn;
        Part part;
        TG_UNROLL
        for (int i = 0; i < kWidth; ++i) part.lane[i] = from.reg[extract<kFrom>(index | deposit<kVector>(i))];
        *reinterpret_cast<Part*>(written + place_in_image<T, S::kBits, FROM, TO>(index)) = part;
      }
    }
    barrier();
    if (((reader ^ turn) & kRounds & ~kTo) == 0) {
      TG_UNROLL
      for (int v = 0; v < kReads; ++v) {
        const int index = deposit<kRead>(v) | turn;
        const Part part = *reinterpret_cast<const Part*>(read + place_in_image<T, S::kBits, FROM, TO>(index));
        TG_UNROLL
        for (int i = 0; i < kWidth; ++i) to.reg[extract<kTo>(index | deposit<kVector>(i))] = part.lane[i];
      }
    }
  }
  return to;
}

/// Whether each thread bit that differs is in a warp, and changes places with a register bit.
constexpr bool differs_by_swaps(Layout from, Layout to) {
  for (int t = 0; t < kThreadBits; ++t) {
    const int old = target(from, t), next = target(to, t);
    if (old == next) continue;
    if (t >= kWarpBits || old < 0 || next < 0 || (spread(to) >> old & 1) != 0 || (spread(from) >> next & 1) != 0) {
      return false;
    }
  }
  return from != to;
}

/// Makes such swaps one by one. In each, a thread trades half of its registers with one other, a word at a time.
template <Layout TO, class T, class S, Layout FROM>
Held<T, S, TO> convert_by_swaps(const Held<T, S, FROM>& from) {
  constexpr int kThread = moving_threads(FROM, TO) & -moving_threads(FROM, TO), kBit = log2_ceil(kThread);
  constexpr Layout kNext = with_target(FROM, kBit, target(TO, kBit));
  constexpr int kFrom = register_bits(S::kBits, FROM), kTo = register_bits(S::kBits, kNext), kKept = kFrom & kTo;
  constexpr int kPairs = 1 << count_bits(kKept), kWidth = lesser(kPairs, greater(1, 4 / sizeof(T)));
  const bool upper = (thread() & kThread) != 0;
  Held<T, S, kNext> to;
  TG_UNROLL
  for (int pair = 0; pair < kPairs; pair += kWidth) {
    Vector<T, kWidth> low, high;
    TG_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      low.lane[i] = from.reg[extract<kFrom>(deposit<kKept>(pair + i))];
      high.lane[i] = from.reg[extract<kFrom>(deposit<kKept>(pair + i) | (kFrom & ~kKept))];
    }
    using Word = Unsigned<lesser(4, sizeof low)>;
    using Words = Vector<Word, sizeof low / sizeof(Word)>;
    static_assert(sizeof(Words) == sizeof low);  // NVRTC 12.4 does not complete the type that bit_cast casts to.
    auto a = __builtin_bit_cast(Words, low), b = __builtin_bit_cast(Words, high);
    TG_UNROLL
    for (unsigned w = 0; w < sizeof a / sizeof(Word); ++w) {
      const Word first = a.lane[w], second = b.lane[w],
                 traded = shuffled(Word(upper ? +first : +second), thread() ^ kThread);
      a.lane[w] = upper ? +traded : +first;
      b.lane[w] = upper ? +second : +traded;
    }
    low = __builtin_bit_cast(Vector<T, kWidth>, a);
    high = __builtin_bit_cast(Vector<T, kWidth>, b);
    TG_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      to.reg[extract<kTo>(deposit<kKept>(pair + i))] = low.lane[i];
      to.reg[extract<kTo>(deposit<kKept>(pair + i) | (kTo & ~kKept))] = high.lane[i];
    }
  }
  if constexpr (kNext == TO) {
    return to;
  } else {
    return convert_by_swaps<TO>(to);
  }
}

template <Layout TO, class T, class S, Layout FROM>
Held<T, S, TO> convert(const Held<T, S, FROM>& from) {
  constexpr int kFrom = register_bits(S::kBits, FROM), kTo = register_bits(S::kBits, TO);
  // Index bits that pick a register at the source but a thread here: each doubles the shuffles.
  constexpr int kPicked = kFrom & ~kTo, kChoices = 1 << count_bits(kPicked), kMoving = moving_threads(FROM, TO);
  if constexpr (StaysPut<T> && kMoving != 0) {
    return Missing<Held<T, S, TO>>::value();
  } else if constexpr (differs_by_swaps(FROM, TO) && sizeof(T) == piece_of(sizeof(T)) &&
                       (count_bits(kMoving) == 1 || count_bits(kMoving) * sizeof(T) <= 4)) {
    TG_MARK("convert shuffles");
    return convert_by_swaps<TO>(from);
  } else if constexpr (kMoving >> kWarpBits != 0 || (kChoices > (kMoving != 0 ? 2 : 8) && !StaysPut<T>)) {
    return convert_through_memory<TO>(from);
  } else {
    if constexpr (kMoving != 0) TG_MARK("convert shuffles");
    const int first = first_index<TO>(thread());
    Held<T, S, TO> to;
    TG_UNROLL
    for (int r = 0; r < to.kCount; ++r) {
      TG_UNROLL
      for (int choice = 0; choice < kChoices; ++choice) {
        const int index = deposit<kTo>(r);
        T value = from.reg[extract<kFrom>(index | deposit<kPicked>(choice))];
        if constexpr (kMoving != 0) value = shuffled(value, holder_of<FROM>(first | index));
        if (choice == 0 || (first & kPicked) == deposit<kPicked>(choice)) to.reg[r] = value;
      }
    }
    return to;
  }
}

/// Gives every thread the registers of the one whose bits THREADS are SOURCE, and whose other bits are its own.
template <int THREADS, int SOURCE, class T, int COUNT>
void share_registers(T (&reg)[COUNT]) {
  if constexpr (THREADS >> kWarpBits != 0) {
    constexpr int kOthers = (kThreads - 1) & ~THREADS, kSources = 1 << count_bits(kOthers);
    T* const mine = scratch<T, COUNT * kSources>() + extract<kOthers>(thread());
    barrier();
    if ((thread() & THREADS) == SOURCE) {
      TG_UNROLL
      for (int r = 0; r < COUNT; ++r) mine[r * kSources] = reg[r];
    }
    barrier();
    TG_UNROLL
    for (int r = 0; r < COUNT; ++r) reg[r] = mine[r * kSources];
  } else if constexpr (THREADS != 0) {
    TG_UNROLL
    for (int r = 0; r < COUNT; ++r) reg[r] = shuffled(reg[r], (thread() & ~THREADS) | SOURCE);
  }
}

}  // namespace tegula::detail
