// The slots of a pipeline, and the ways to fill them.
//
// A ring is given a feed, which has more(), peek() for the next fetches, and advance(). wait() gives the oldest step's
// tiles, and release() gives its slot back. Every thread makes the same calls.
// retire() says that no step is wanted until restart(), which begins again from the feed's first.
// A refill that is owed is made in use_idle_time(), while the tensor cores work, if the step has such a time.
#pragma once

#include "carried.hpp"
#include "fetch.hpp"
#include "steps.hpp"
#if TG_ROLES
#include "ahead.hpp"
#endif

namespace tegula::detail {

#if TG_CPU

/// The CPU's caches prefetch by themselves.
template <int STAGES, int SITE, class Feed>
struct Ring {
  Feed feed;

  explicit Ring(const Feed& given) : feed(given) {}
  auto wait() {
    return with_fetches(feed.peek(), [](const auto&... fetched) {
      return one_or_tuple(load(fetched.lanes().addresses, fetched.lanes().mask)...);
    });
  }
  void release() { feed.advance(); }
  void retire() {}
  void restart() { feed.rewind(); }
};

#elif TG_ROLES

/// The producer's warps run ahead by themselves, so each fetch is a load of this step.
template <int STAGES, int SITE, class Feed>
struct Ring {
  Feed feed;

  TG_INLINED explicit Ring(const Feed& given) : feed(given) {}

  template <class Fetched>
  TG_INLINED static auto take(const Fetched& fetched) {
    using Arrived = typename Fetched::Arrived;
    using Ahead = AheadOf<Fetched::kSite, decltype(fetched.lanes().addresses)>;
    if constexpr (TG_PRODUCER) {
      produce<Ahead>(fetched, Absent{});
      return Missing<Plain<typename Arrived::Element, typename Arrived::Extents> >::value();
    } else {
      return consume<Ahead, Fetched, false>();
    }
  }

  TG_INLINED auto wait() {
    return with_fetches(feed.peek(), [](const auto&... fetched) {
      if constexpr (sizeof...(fetched) == 1) {
        return take(fetched...);
      } else {
        return tuple{take(fetched)...};  // The braces fix the order.
      }
    });
  }
  TG_INLINED void release() { feed.advance(); }
  void retire() {}
  TG_INLINED void restart() { feed.rewind(); }
};

#else

template <class Fetched>
concept Multicast = TG_CLUSTER >
1 && (Fetched::kSite & multicast) != 0;

/// The tiles of one step, side by side in a slot.
template <class... Fetched>
struct Slot {
  TG_CONSTANT(int, kBytes, (int(Fetched::Arrived::Storage::kBytes) + ...));
  TG_CONSTANT(bool, kBulk, (Fetched::is_bulk() && ...));
  TG_CONSTANT(bool, kMulticast, (Multicast<Fetched> || ...));

  template <class F>
  static void each(unsigned address, const F& f, const Fetched&... fetched) {
    ((f(address, fetched), address += Fetched::Arrived::Storage::kBytes), ...);
  }
  template <class Ring>
  static auto arrived(unsigned address, Ring* ring) {
    const auto next = [&]<class Tile>(Tile /*kind*/) {
      address += Tile::Storage::kBytes;
      return typename Tile::template In<Ring>{address - Tile::Storage::kBytes, ring};
    };
    if constexpr (sizeof...(Fetched) == 1) {
      return (next(typename Fetched::Arrived{}), ...);
    } else {
      return tuple{next(typename Fetched::Arrived{})...};
    }
  }
};
template <class... Fetched>
struct Slot<tuple<Fetched...> > : Slot<Fetched...> {};

template <class Feed>
using SlotOf = Slot<decltype(some<const Feed&>().peek())>;

template <int SITE, int BYTES>
using BufferAt = SharedBuffer<BYTES, PipelineAt<SITE>::kGroup, PipelineAt<SITE>::kUnits>;

/// Every thread copies its share. One barrier a step says both that a slot is full and that an earlier one is free.
template <int STAGES, int SITE, class Feed>
struct ThreadRing {
  using Tiles = SlotOf<Feed>;
  // With a slot to spare, a step's barrier is passed in the idle time of the step before, so products follow at once.
  // Three slots leave only one in flight, which must be large to keep memory busy.
  TG_CONSTANT(bool, kEarly, TG_PRODUCTS && (STAGES >= 4 || (STAGES == 3 && !TG_HOPPER && Tiles::kBytes > 32 << 10)));
  // With two slots there is no time to lose, and with no products there is no better time to refill.
  TG_CONSTANT(bool, kAtOnce, STAGES <= 2 || !TG_PRODUCTS);
  Feed feed;
  BufferAt<SITE, STAGES * Tiles::kBytes> buffer;
  int warp = warp_number(), slot = 0;
  bool owed = false;
  CarriedFragments carried = {};

  TG_INLINED void start() {
    // The ring that had this memory may still be closing its signals.
    if constexpr (TG_TMA && decltype(buffer)::kCommon) barrier();
    slot = 0;
    owed = false;
    TG_ROLLED
    for (int stage = 0; stage < STAGES - 1; ++stage) {
      if (feed.more()) {
        fill(stage);
        feed.advance();
      } else {
        commit_copies();
      }
    }
    if constexpr (kEarly) settle<STAGES - 2>();
  }
  TG_INLINED void stop() {
    wait_for_copies<0>();
    if constexpr (decltype(buffer)::kCommon) publish_shared();  // The copy engine may be the next to write here.
    barrier();
  }

  // Past the last step it fills with zeros rather than branch, so that its arithmetic can hide among the products.
  TG_INLINED void fill(int stage) {
    with_fetches(feed.peek(), [&](const auto&... fetched) {
      Tiles::each(
          buffer.address + stage * Tiles::kBytes,
          [more = feed.more()](unsigned at, const auto& one) { copy_by_threads([at] { return at; }, one, more); },
          fetched...);
    });
    commit_copies();
  }

  /// Until every thread's fills have arrived, but for the last LEFT.
  template <int LEFT>
  static void settle() {
    wait_for_copies<LEFT>();
    if constexpr (TG_HOPPER) publish_shared();
    barrier();
  }

  TG_INLINED auto wait() {
    if constexpr (STAGES == 1) {
      barrier();
      fill(0);
    }
    if constexpr (!kEarly) settle<greater(0, STAGES - 2)>();
    owed = STAGES > 1;
    if constexpr (kAtOnce) move_on();
    return Tiles::arrived(address(), this);
  }

  void note_read() {}
  unsigned address() const { return buffer.address + slot * Tiles::kBytes; }
  int distance_to_next() const { return (slot == STAGES - 1 ? 1 - STAGES : 1) * Tiles::kBytes; }

  TG_INLINED void use_idle_time() {
    if (!owed) return;
    if constexpr (kEarly) settle<STAGES - 3>();
    fill(slot == 0 ? STAGES - 1 : slot - 1);
    owed = false;
  }

  // The feed may branch, so it advances apart from the products.
  TG_INLINED void move_on() {
    use_idle_time();
    if (feed.more()) feed.advance();
  }

  TG_INLINED void release() {
    if constexpr (!kAtOnce) move_on();
    carried.end_step();
    slot = slot == STAGES - 1 ? 0 : slot + 1;
  }
};

#if TG_TMA

/// The copy engine fills the slots, and no barrier holds the warps in step. The last warp asks for each refill: it is
/// the one most likely to find that the others have let go.
template <int STAGES, int SITE, class Feed>
struct BulkRing {
  using Tiles = SlotOf<Feed>;
  TG_CONSTANT(int, kWarps, kThreads >> kWarpBits);
  Feed feed;
  BufferAt<SITE, STAGES * Tiles::kBytes + 16 * STAGES> buffer;
  int warp = warp_number();
  bool asks = warp == kWarps - 1;
  int slot = 0, filled = 0;
  unsigned parity = 0;
  bool owed = false, had_idle_time = false, was_read = false;

  unsigned full(int stage) const { return buffer.address + STAGES * Tiles::kBytes + 8 * stage; }
  unsigned empty(int stage) const { return full(STAGES + stage); }

  TG_INLINED void start() {
    slot = 0;
    parity = 0;
    owed = false;
    if (asks && elected()) {
      TG_UNROLL
      for (int stage = 0; stage < STAGES; ++stage) {
        open_signal(full(stage), 1);
        open_signal(empty(stage), Tiles::kMulticast ? kWarps * TG_CLUSTER : int{kWarps});
      }
      publish_shared();
    }
    meet_sharers();
    TG_ROLLED
    while (filled < STAGES && feed.more()) fill(filled, false);
    barrier();
  }

  /// Programs that multicast write each other's slots, and arrive at each other's signals.
  TG_INLINED static void meet_sharers() {
#if TG_CLUSTER > 1
    if constexpr (Tiles::kMulticast) cluster_barrier();
#endif
  }

  // A loop that was left early has tiles on their way.
  TG_INLINED void stop() {
    order_reads();
    TG_ROLLED
    while (filled > 0) {
      wait_for_phase(full(slot), parity);
      advance();
    }
    meet_sharers();
    barrier();
    if (asks && elected()) {
      TG_UNROLL
      for (int stage = 0; stage < 2 * STAGES; ++stage) close_signal(full(stage));
    }
  }

  TG_INLINED void fill(int stage, bool was_used) {
    const auto step = feed.peek();
    if (asks) {
      if (was_used) wait_for_phase(empty(stage), parity ^ (slot == 0 ? 1 : 0));
      if (elected()) {
        with_fetches(step, [&](const auto&... fetched) {
          arrive_expecting(full(stage), (bulk_bytes(fetched) + ...));
          Tiles::each(
              buffer.address + stage * Tiles::kBytes,
              [&]<class One>(unsigned at, const One& one) {
                copy_in_bulk<Multicast<One> >(at, one, full(stage), stage);
              },
              fetched...);
        });
      }
    }
    feed.advance();
    ++filled;
  }

  void advance() {
    --filled;
    parity ^= slot == STAGES - 1 ? 1 : 0;
    slot = slot == STAGES - 1 ? 0 : slot + 1;
  }

  auto wait() {
    wait_for_phase(full(slot), parity);
    had_idle_time = false;
    return Tiles::arrived(buffer.address + slot * Tiles::kBytes, this);
  }

  // The threads' own reads of a slot need a fence before the copy engine writes it. Those of wgmma do not, and the
  // optimiser then removes the flag and the fence.
  void note_read() { was_read = true; }
  TG_INLINED void order_reads() {
    if (was_read) publish_shared();
    was_read = false;
  }

  TG_INLINED void refill() {
    if (owed && feed.more()) fill(slot == 0 ? STAGES - 1 : slot - 1, true);
    owed = false;
  }

  TG_INLINED void use_idle_time() {
    if constexpr (STAGES > 1) {
      refill();
      had_idle_time = true;
    }
  }

  // A step that had idle time is likely to be followed by another.
  TG_INLINED void release() {
    if (!had_idle_time && STAGES > 1) refill();
    order_reads();
    if constexpr (Tiles::kMulticast) {
      arrive_in_cluster_if(true, empty(slot));
    } else {
      warp_barrier();
      arrive_if((thread() & 31) == 0, empty(slot));
    }
    advance();
    owed = true;
    if (!had_idle_time) refill();
  }
};

template <int STAGES, int SITE, class Feed>
using Slots = Either<SlotOf<Feed>::kBulk, BulkRing<STAGES, SITE, Feed>, ThreadRing<STAGES, SITE, Feed> >;
#else
template <int STAGES, int SITE, class Feed>
using Slots = ThreadRing<STAGES, SITE, Feed>;
#endif

/// Stopping takes a barrier, so a ring stops as it retires only if another may want its memory.
template <int STAGES, int SITE, class Feed>
struct Ring : Slots<STAGES, SITE, Feed> {
  TG_CONSTANT(bool, kCommon, decltype(Slots<STAGES, SITE, Feed>::buffer)::kCommon);

  TG_INLINED explicit Ring(const Feed& given) : Slots<STAGES, SITE, Feed>{given, {}} { this->start(); }
  TG_INLINED ~Ring() {
    if (!kCommon || this->buffer.held) this->stop();
  }

  TG_INLINED void retire() {
    if constexpr (kCommon) this->stop();
    this->buffer.give_back();
  }

  TG_INLINED void restart() {
    if constexpr (!kCommon) this->stop();
    this->buffer.take();
    this->feed.rewind();
    this->start();
  }
};

#endif

}  // namespace tegula::detail
