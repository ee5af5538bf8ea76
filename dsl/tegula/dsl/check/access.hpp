// What checked mode does before each load, store and atomic.
#pragma once

#include "arithmetic.hpp"
#include "history.hpp"
#if TG_CPU && !TG_CHECK_BOUNDS
#include "plain.hpp"
#endif

namespace tegula::detail {

struct CheckedLane {
  uint64_t address;
  int position;  // negative for padding, and for a copy of another thread's lane
  bool live;
};

struct CheckedAccess {
  Use use;
  int bytes, alignment;
  bool of_integers, of_records, through_const;
  uint64_t origin;
  Dims dims;
  Site site;
};

struct AllRegions {
  const CheckedRegion* first = reinterpret_cast<const CheckedRegion*>(this_program.launch + 1);

  const CheckedRegion* begin() const { return first; }
  const CheckedRegion* end() const { return first + this_program.launch->region_count; }
};

inline bool allows(const CheckedRegion& region, Use use) { return !region.read_only || !writes(use); }
inline bool holds(const CheckedRegion& region, uint64_t address, int bytes) {
  return address >= region.begin && address < region.end && region.end - address >= unsigned(bytes);
}

inline const CheckedRegion* region_at(uint64_t address, int bytes, Use use) {
  for (const CheckedRegion& region : AllRegions()) {
    if (allows(region, use) && holds(region, address, bytes)) return &region;
  }
  return nullptr;
}

/// The argument that addresses made from `origin` belong to: the one that it is, or else one that it points into.
inline const CheckedRegion* home_of(uint64_t origin, Use use) {
  const CheckedRegion* home = nullptr;
  for (const CheckedRegion& region : AllRegions()) {
    if (origin == 0 || !allows(region, use)) continue;
    if (region.begin == origin) {
      if (home == nullptr || home->begin != origin || region.unbounded ||
          (!home->unbounded && region.end > home->end)) {
        home = &region;
      }
    } else if (home == nullptr && holds(region, origin, 1)) {
      home = &region;
    }
  }
  return home;
}

/// The bounds of an access whose lanes may not all be at home. Null if each lane may be in any argument.
inline const CheckedRegion* bounds_for(const CheckedAccess& access, const CheckedLane* lanes, int count) {
  const CheckedRegion* const home = home_of(access.origin, access.use);
  if (home == nullptr || home->unbounded) return home;
  const auto holds_all = [&](const CheckedRegion& region) {
    bool strays = false;
    for (int r = 0; r < count; ++r) strays |= lanes[r].live && !holds(region, lanes[r].address, access.bytes);
    return !in_any_thread(strays);
  };
  if (holds_all(*home)) return home;
  // `y - 1 + i` and `x + n - i` start from a neighbour's memory, and then have every lane in their own.
  for (const CheckedRegion& region : AllRegions()) {
    const bool related = home->begin != access.origin || (region.begin <= access.origin && access.origin <= region.end);
    if (&region != home && related && allows(region, access.use) && holds_all(region)) return &region;
  }
  return home;
}

/// What a plain pointer reads is the whole program's, and what a column reads is its whole row's.
inline bool has_own_lanes(const CheckedAccess& access) {
  return access.dims.rank != 0 && !(reads(access.use) && access.dims.rank > 1 && access.dims.extent[0] == 1);
}

/// Of one lane: its bounds or, given its visit, what other accesses have made of its element.
inline Finding judged(const CheckedAccess& access, const CheckedLane& lane, const CheckedRegion* bounds,
                      const Visit* visit) {
  const bool open = bounds != nullptr ? bounds->unbounded : this_program.launch->open;
  const CheckedRegion* const region =
      bounds != nullptr && !open ? bounds : region_at(lane.address, access.bytes, access.use);
  Finding finding{Fault::kNone, lane.position, access.use,          access.bytes,
                  lane.address, access.origin, access.through_const};
  if (region != nullptr) finding.region = int(region - AllRegions().begin());
  if (visit == nullptr) {
    const bool inside = region != nullptr ? holds(*region, lane.address, access.bytes) : open && lane.address >= 4096;
    finding.fault = !inside                                        ? Fault::kOutside
                    : (lane.address & (access.alignment - 1)) != 0 ? Fault::kMisaligned
                                                                   : Fault::kNone;
  } else if (region != nullptr && races(*region, *visit, finding)) {
    finding.fault = Fault::kRace;
  } else if (region != nullptr && is_aliased(*region, *visit, has_own_lanes(access), finding)) {
    finding.fault = Fault::kAliased;
  } else if (region != nullptr && reads(access.use) &&
             !is_written(*region, lane.address, access.bytes, access.of_records)) {
    finding.fault = Fault::kUnwritten;
  }
  return finding;
}

TG_OUTLINED void inspect(const CheckedAccess& access, const CheckedLane* lanes, int count) {
  const CheckedRegion* const bounds = bounds_for(access, lanes, count);
  const Visit visit = TG_CHECK_BOUNDS ? Visit{} : visit_now(access.use, access.site.line);
  Finding finding;
  // All bounds come first, since an access that leaves its argument may well race in the next.
  for (int pass = 0; pass < (TG_CHECK_BOUNDS ? 1 : 2); ++pass) {
    for (int r = 0; r < count && finding.fault == Fault::kNone; ++r) {
      if (lanes[r].live) finding = judged(access, lanes[r], bounds, pass == 0 ? nullptr : &visit);
    }
    settle(finding, access.dims, access.site);
  }
  for (int r = 0; r < count && !TG_CHECK_BOUNDS; ++r) {
    const CheckedLane& lane = lanes[r];
    if (lane.live && writes(access.use)) {
      const CheckedRegion* const region = region_at(lane.address, access.bytes, access.use);
      if (region != nullptr) mark_written(*region, lane.address, access.bytes);
    } else if (!lane.live && lane.position >= 0 && reads(access.use)) {
      lower_to(this_program.first_masked, lane.position);
      if (access.of_integers) lower_to(this_program.first_filled, lane.position);
    }
  }
  barrier();
}

/// Threads go their own ways inside a `map`, so each judges its own read, and ends alone.
TG_OUTLINED void inspect_alone(const CheckedAccess& access) {
  const CheckedLane lane{access.origin, 0, true};
  Finding finding = judged(access, lane, nullptr, nullptr);
  if (!TG_CHECK_BOUNDS && finding.fault == Fault::kNone) {
    const Visit visit = visit_now(access.use, access.site.line);
    finding = judged(access, lane, nullptr, &visit);
  }
  if (finding.fault == Fault::kNone) return;
  publish(finding, Dims{}, access.site, "");
  end_program();
}

template <class T, class F>
TG_OUTLINED T read_in_map(const T* p, bool live, [[maybe_unused]] const F& fill, Site site) {
  const InsideMap ours(false);
  T value{};
  if constexpr (!Same<F, Absent>) value = T(fill);
  if (!live) return value;
  inspect_alone(
      {Use::kLoad, sizeof(T), alignof(T), Integer<T>, Record<T>, true, reinterpret_cast<uint64_t>(p), {}, site});
  return *p;
}

/// Ends the program, with a report, if any live lane's access is a fault. An empty site means that the caller has
/// checked.
template <class P, class M>
void check_access(Use use, const P& p, const M& mask, Site site) {
  if (site.file == nullptr) return;
#if !TG_GPU
  if (is_in_map[thread()]) fail_access_in_map(site);
#endif
  using S = ShapeOf<P>;
  using T = Pointee<ElementOf<P>>;
  constexpr Layout kLayout = joint_layout<S, P, M>();
  constexpr int kRegisters = register_bits(S::kBits, kLayout), kCount = 1 << count_bits(kRegisters);
  const auto& address = view_of<S, kLayout>(p);
  const auto& wanted = view_of<S, kLayout>(mask);
  const int first = first_index<kLayout>(thread());
  const auto is_mine = [&](int r) { return is_owner<kLayout>() && is_real<S>(first | deposit<kRegisters>(r)); };
  const uint64_t origin = origin_of(p);
  if constexpr (TG_CHECK_BOUNDS) {
    // The usual case, in registers: every live lane is in the argument that the origin points into.
    uint64_t begin = 0, size = 0;
    TG_ROLLED
    for (const CheckedRegion& region : AllRegions()) {
      const uint64_t from = region.begin, bytes = region.end - from;
      const bool contains = (origin - from < bytes) & allows(region, use);
      begin = contains ? from : begin;
      size = contains ? bytes / sizeof(T) * sizeof(T) : size;
    }
    bool doubtful = has_failed[thread()] || begin % sizeof(T) != 0;
    TG_UNROLL
    for (int r = 0; r < kCount; ++r) {
      const uint64_t offset = reinterpret_cast<uint64_t>(address(r)) - begin;
      doubtful |= is_mine(r) & bool(wanted(r)) & ((offset >= size) | (offset % sizeof(T) != 0));
    }
    if (!in_any_thread(doubtful)) return;
  }
  CheckedLane lanes[kCount];
  const auto note = [&](int r) {
    lanes[r] = {reinterpret_cast<uint64_t>(address(r)),
                is_mine(r) ? position_of<S>(first | deposit<kRegisters>(r)) : -1, is_mine(r) && bool(wanted(r))};
  };
  // A rolled loop is quicker to compile, but would put a gather's addresses in memory on the usual path too.
  if constexpr (TG_CHECK_BOUNDS && !(AnyAffine<P> && (AnyBox<M> || !AnyTile<M>))) {
    TG_UNROLL
    for (int r = 0; r < kCount; ++r) note(r);
  } else {
    TG_ROLLED
    for (int r = 0; r < kCount; ++r) note(r);
  }
  constexpr Dims kDims = S::dims();
  inspect({use, sizeof(T), alignof(T), Integer<T>, Record<T>, Same<ElementOf<P>, const T*>, origin, kDims, site}, lanes,
          kCount);
}

}  // namespace tegula::detail
