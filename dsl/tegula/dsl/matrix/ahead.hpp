// Loads that run ahead. The producer copies each tile into the next slot of a ring, and the consumer takes it from
// there. A slot has two signals: the producer's copies end a phase of one, and the consumer's warps end a phase of the
// other.
#pragma once

#include "fetch.hpp"

namespace tegula::detail {

template <class Ahead>
TG_INLINED void give_back_if(bool held, unsigned signal) {
  if constexpr (Ahead::kFencesReads) publish_shared();
#if TG_HOPPER
  if constexpr (Ahead::kMulticast) return arrive_in_cluster_if(held, signal);
  if constexpr (!Ahead::kFreedByAll) {
    warp_barrier();
    held = elected() && held;
  }
#endif
  arrive_if(held, signal);
}

/// In a ring of which one tile is in use at a time, gives back that tile's slot unless that has been done.
template <class Ahead>
TG_INLINED void give_back_held(unsigned next = 0) {
  const unsigned held = ring_word<Ahead::kRing, kRingHeld>();
  give_back_if<Ahead>(held != 0, held);
  set_ring_word<Ahead::kRing, kRingHeld>(next);
}

/// A role's next slot in a ring. Its place is kept by the machine, so that a `load` needs no context.
template <int RING, int BYTES>
struct Turn {
  unsigned slots = ring_word<RING, kRingSlots>(), slot = ring_word<RING, kRingSlot>(),
           lap = ring_word<RING, kRingLap>();
  unsigned signals = ring_word<RING, kRingSignals>(), address = ring_word<RING, kRingBase>() + slot * BYTES;

  TG_INLINED Turn() {
    const bool wraps = slot + 1 == slots;
    set_ring_word<RING, kRingSlot>(wraps ? 0 : slot + 1);
    set_ring_word<RING, kRingLap>(lap + unsigned(wraps));
  }

  unsigned full() const { return signals + 16 * slot; }
  unsigned empty(unsigned which) const { return signals + 16 * which + 8; }

  TG_INLINED void await_room() const { wait_for_phase(empty(slot), ~lap & 1); }
  TG_INLINED void await_tile() const { wait_for_phase(full(), lap & 1); }

  /// Gives back the slot of kLag turns ago, if there was one.
  template <class Ahead>
  TG_INLINED void give_back() const {
    constexpr unsigned kLag = Ahead::kLag;
    const bool wraps = kLag != 0 && slot < kLag;
    give_back_if<Ahead>(!wraps || lap != 0, empty(slot - kLag + (wraps ? slots : 0)));
  }
};

/// Stands as the ring of a tile that the producer has sent. What threads have copied needs a fence before wgmma reads
/// it.
template <class Ahead, bool BY_THREADS, bool OF_LOAD>
struct Arrival {
  TG_CONSTANT(bool, kNeedsFence, BY_THREADS);
  TG_CONSTANT(bool, kIsLoaded, OF_LOAD);

  TG_INLINED static void end_product() {
    if constexpr (Ahead::kUsedOnce) give_back_held<Ahead>();
  }
};

template <class Ahead, class Fetched, class Fill>
TG_INLINED void produce(const Fetched& fetched, [[maybe_unused]] const Fill& fill) {
  const Turn<Ahead::kRing, Fetched::Arrived::Storage::kBytes> turn;
  if constexpr (Fetched::is_bulk()) {
#if TG_TMA
    turn.await_room();
    // The bytes are announced by the arrival itself. An asynchronous one could overtake them, and end the phase early.
    if (warp_number() == 0 && elected()) {
      arrive_expecting(turn.full(), bulk_bytes(fetched));
      copy_in_bulk<Ahead::kMulticast != 0>(turn.address, fetched, turn.full(), int(turn.slot));
    } else {
      arrive_if(true, turn.full());
    }
#endif
  } else {
    copy_by_threads([&] { return turn.await_room(), turn.address; }, fetched, true, fill);
    arrive_after_copies(turn.full());
  }
}

/// The tile in its slot. It lasts until the ring's kLag-th next turn, which the planner has shown to be long enough.
template <class Ahead, class Fetched, bool OF_LOAD>
TG_INLINED auto consume() {
  using Arrived = typename Fetched::Arrived::template In<Arrival<Ahead, !Fetched::is_bulk(), OF_LOAD>>;
  const Turn<Ahead::kRing, Arrived::Storage::kBytes> turn;
  if constexpr (Ahead::kLag == 1) {
    give_back_held<Ahead>(turn.empty(turn.slot));
  } else {
    turn.template give_back<Ahead>();
  }
  turn.await_tile();
  return Arrived{turn.address};
}

/// A load that runs ahead, as the role sees it. With no lag, the consumer reads the tile into `Lanes` at once.
template <class Ahead, class Lanes, class Fetched, class Fill>
TG_INLINED auto load_ahead([[maybe_unused]] const Fetched& fetched, [[maybe_unused]] const Fill& fill) {
  using Arrived = typename Fetched::Arrived;
  if constexpr (TG_PRODUCER) {
    produce<Ahead>(fetched, fill);
    return Missing<Lanes>::value();
  } else if constexpr (Ahead::kLag != 0) {
    return consume<Ahead, Fetched, true>();
  } else {
    const Turn<Ahead::kRing, Arrived::Storage::kBytes> turn;
    turn.await_tile();
    const Lanes lanes(Arrived{turn.address});
    turn.template give_back<Ahead>();
    return lanes;
  }
}

template <unsigned HINTS, class Lanes, class P, class M, class Fill>
TG_INLINED auto load_lanes_ahead(const P& p, const M& mask, const Fill& fill) {
  return load_ahead<AheadOf<HINTS, P>, Lanes>(FetchedLanes<HINTS, P, M>{p, mask}, fill);
}

}  // namespace tegula::detail
