// stands in for: matrix/ring.hpp
#pragma once

#include "../matrix/steps.hpp"
#include "../matrix/tensor_state.hpp"
#include "memory.hpp"

namespace tegula::detail {

template <unsigned SITE, class P, class M>
struct FetchedLanes {
  P addresses;
  M mask;

  TG_INLINED auto arrived(const auto& ring) const { return access<Operation::kFetch, SITE>(addresses, mask, ring); }
};

template <unsigned SITE, class T, class S>
struct FetchedTile {
  TensorState<const T> tensor;
  TilePlace place;

  TG_INLINED auto arrived(const auto& ring) const {
    const auto lanes = lanes_of<S>(tensor, place);
    return access<Operation::kFetch, SITE>(lanes.first, lanes.second, ring);
  }
};

template <int STAGES, int SITE, class Feed>
struct Ring {
  TG_CONSTANT(int, kDetail, SITE << kSiteShift | STAGES);
  Feed feed;
  Tile<int, 1> opened = traced<Operation::kTake, int, Shape<1>, kDetail>();

  TG_INLINED explicit Ring(const Feed& given) : feed(given) {}
  TG_INLINED ~Ring() { retire(); }
  TG_INLINED auto wait() {
    return with_fetches(feed.peek(),
                        [this](const auto&... fetched) { return one_or_tuple(fetched.arrived(opened)...); });
  }
  TG_INLINED void release() {
    traced<Operation::kRelease, int, Shape<1>>();
    feed.advance();
  }
  TG_INLINED void retire() { traced<Operation::kGiveBack, int, Shape<1>, kDetail>(); }
  TG_INLINED void restart() {
    traced<Operation::kTake, int, Shape<1>, kDetail>(opened);
    feed.rewind();
  }
};

}  // namespace tegula::detail
