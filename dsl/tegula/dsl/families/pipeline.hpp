// names: pipeline fetch
// A loop whose loads run ahead of it.
#pragma once

#include "../matrix/ring.hpp"
#if TG_CHECK
#include "../check/source.hpp"
#endif

namespace tegula {
namespace detail {

/// f(the item's members..., rest...), or f(rest...) if there is no item.
template <class F, class Item, class... Rest>
auto call_with_item(const F& f, [[maybe_unused]] const Item& item, Rest... rest) {
  if constexpr (Same<Item, Absent>) {
    return f(rest...);
  } else {
    return with_fetches(item, [&](const auto&... member) { return f(member..., rest...); });
  }
}

/// A count that does not fit an int must not wrap round to a small one.
template <class T>
int step_count(T steps) {
  return steps > 0 && uint64_t(steps) > uint64_t{0x7fffffff} ? 0x7fffffff
         : sizeof(T) == 8 && steps < 1                       ? 0
                                                             : int(steps);
}

/// The items of some work, and the count of steps of each.
template <class Work, class Count>
struct Rounds {
  Work work;
  Count count;

  bool more() const { return work != work.end(); }
  template <class Item>
  int steps([[maybe_unused]] const Item& item) const {
    if constexpr (Integer<Count>) {
      return step_count(count);
    } else {
      return step_count(call_with_item(count, item));
    }
  }
};

/// Every step of every round, in order.
template <class Work, class Count, class Source>
struct Feed {
  Rounds<Work, Count> rounds;
  Source source;
  decltype(*some<Work>()) item{};
  int step = 0, steps = 0;

  Feed(const Rounds<Work, Count>& all_rounds, const Source& of_steps) : rounds(all_rounds), source(of_steps) {
    find_round();
  }

  // When the work runs out, peek() stays valid.
  void find_round() {
    step = 0;
    steps = 0;
    TG_ROLLED
    while (rounds.more()) {
      const auto next = *rounds.work;
      ++rounds.work;
      steps = rounds.steps(next);
      if (steps > 0) item = next;
      if (steps > 0 || Integer<Count>) break;  // a number is the same for every item
    }
  }

  void rewind() {
    rounds.work = {};
    find_round();
  }

  bool more() const { return steps > 0; }
  auto peek() const { return call_with_item(source, item, step); }
  void advance() {
    if (++step == steps) find_round();
  }
};

/// The work of a pipeline whose every loop has the same steps.
struct Once {
  bool done = false;

  Absent end() const { return {}; }
  bool operator!=(Absent /*end*/) const { return !done; }
  void operator++() { done = true; }
  Absent operator*() const { return {}; }
};

template <int STAGES_AND_SITE, class Work, class Count, class Source>
class Pipeline {
  TG_CONSTANT(int, kStages, STAGES_AND_SITE& kOwnHints);
  static_assert(kStages >= 1 && kStages <= 32, "a pipeline has 1 to 32 stages");

 public:
  /// It lives as long as a loop does, however that is left.
  struct End {
    Pipeline& pipeline;

    TG_INLINED ~End() {
      if constexpr (Same<Work, Once>) pipeline.ring_.retire();
    }
  };

  struct Iterator {
    Pipeline& pipeline;

    bool operator!=(const End& /*end*/) const { return pipeline.step_ < pipeline.steps_; }
    TG_INLINED auto operator*() const {
      TG_IF_CHECKED(pipeline.watch_source();)
      pipeline.holding_ = true;
      return pipeline.ring_.wait();
    }
    TG_INLINED void operator++() const {
      pipeline.ring_.release();
      pipeline.holding_ = false;
      ++pipeline.step_;
    }
  };

  TG_INLINED Pipeline(const Work& work, const Count& count, const Source& source)
      : rounds_{work, count}, ring_(Feed<Work, Count, Source>(rounds_, source)) {}

  /// Starts the next round.
  TG_INLINED Iterator begin() {
    if constexpr (Same<Work, Once>) {
      if (!rounds_.more()) ring_.restart();
      rounds_.work = {};
      holding_ = false;
    }
    // The last round was left early. Few are, and this takes a quarter of a matmul's compile.
    if constexpr (TG_TRACE) {
      if (holding_) TG_MARK("broken_round");
    } else if (!TG_WHOLE_ROUNDS && holding_) {
      ++Iterator{*this};
      TG_ROLLED
      for (; step_ < steps_; ++Iterator{*this}) ring_.wait();
    }
    // Carried from the last round, they would take registers from whatever lies between.
    if constexpr (requires { ring_.carried; }) ring_.carried = {};
    step_ = steps_ = 0;
    if (rounds_.more()) {
      TG_IF_CHECKED(item_ = *rounds_.work;)
      steps_ = rounds_.steps(*rounds_.work);
      ++rounds_.work;
    }
    return {*this};
  }
  TG_INLINED End end() { return {*this}; }

  /// The number, in its round, of the step that the loop is at.
  int step() const { return step_; }

 private:
#if TG_CHECK
  void watch_source() {
    if constexpr (!TG_CHECK_BOUNDS) {
      watch_.at_step(step_, steps_, [this](int k) {
        return with_fetches(call_with_item(ring_.feed.source, item_, k),
                            [](const auto&... fetched) { return SourceWatch::mixed(fetched.lanes().addresses...); });
      });
    }
  }

  SourceWatch watch_;
  decltype(*some<Work>()) item_{};
#endif
  Rounds<Work, Count> rounds_;
  Ring<kStages, (STAGES_AND_SITE >> kSiteShift), Feed<Work, Count, Source>> ring_;
  int step_ = 0, steps_ = 0;
  bool holding_ = false;  // a step's tiles
};

}  // namespace detail

/// A load that a pipeline makes when it sees fit: of addresses under a mask, or of a tensor's tile. The fill is 0.
template <unsigned SITE = 0, class P, class M = bool>
requires(!detail::AnyTensor<P>) detail::FetchedLanes<SITE, P, M> fetch(const P& p, const M& mask = true TG_CALLER) {
  static_assert(detail::AnyTile<P> && detail::Address<detail::ElementOf<P>>, "fetch needs a tile of addresses");
  static_assert(
      !detail::Record<detail::Pointee<detail::ElementOf<P>>> || detail::Complex<detail::Pointee<detail::ElementOf<P>>>,
      "fetch copies numbers: use load for structs");
  static_assert(detail::Mask<M>, "a mask is a condition, as in fetch(x + i, i < n)");
  static_assert(!detail::Writable<P>, "a pipeline reads ahead of the program's stores, so it needs a pointer to const");
  static_assert(detail::FitsAddresses<M, P>, "the mask must broadcast to the addresses");
  TG_IF_CHECKED(if (detail::thread() == 0) detail::this_program.fetch = site;)
  return {p, mask};
}

template <unsigned SITE = 0, class T, int... TILE, class... I>
auto fetch(const Tiled<T, TILE...>& tensor, I... index) {
  static_assert(detail::Same<T, const T>,
                "a pipeline reads ahead of the program's stores, so it needs a tensor of const");
  using S = detail::Shape<TILE...>;
  return detail::FetchedTile<SITE, detail::Pointee<T*>, S>{tensor.view_, detail::tile_place<S>(index...)};
}

/// A tile at an element offset, as for `load`.
template <unsigned SITE = 0, template <class, int...> class Array, class T, int... TILE>
requires detail::AnyTensor<Array<T, TILE...>> TG_INLINED auto fetch(const Array<T, TILE...>& array,
                                                                    const int64_t (&first)[sizeof...(TILE)]) {
  const auto lanes = detail::lanes_from<detail::Shape<TILE...>>(array.view_, first);
  return fetch<SITE>(lanes.first, lanes.second);
}

/// for (auto [x, y] : pipeline<STAGES>(steps, [&](int k) { return tuple(fetch(...), fetch(...)); })) gives each step's
/// tiles, while those of the next STAGES - 1 are on their way. A tile lasts until its step ends. A second loop
/// starts again from step 0.
template <int STAGES, class Source>
TG_INLINED auto pipeline(int64_t steps, const Source& source) {
  return detail::Pipeline<STAGES, detail::Once, int, Source>({}, detail::step_count(steps), source);
}

/// The same for each item of `work`, such as tiles(c), so that loads run ahead from one item into the next. Each loop
/// over the pipeline takes the next item. `steps` is a number or a function of the item's indices, and `source` takes
/// those indices and then the step.
template <int STAGES, class Work, class Count, class Source>
TG_INLINED auto pipeline(const Work& work, const Count& steps, const Source& source) {
  return detail::Pipeline<STAGES, Work, Count, Source>(work, steps, source);
}

}  // namespace tegula
