// A product that has started, while the program goes on. It cannot be moved, so it ends in the scope of its operands.
#pragma once

#include "../operators.hpp"
#include "../roles.hpp"
#include "product_types.hpp"
#if TG_CPU
#include "product_cpu.hpp"
#else
#include "product_gpu.hpp"
#endif

namespace tegula::detail {

/// Only wgmma works by itself. Any other product is finished at once.
template <bool ADD, class T, unsigned HINTS, class Sums, class A, class B>
class InFlight {
 public:
  template <class... C>
  TG_INLINED InFlight([[maybe_unused]] const A& a, [[maybe_unused]] const B& b, [[maybe_unused]] const C&... acc) {
    if constexpr (TG_PRODUCER) {
      sums_ = Missing<Sums>::value();
    } else {
      ((sums_ = Sums(acc)), ...);
      multiply<ADD, T, HINTS>(sums_, a, b);
#if TG_HOPPER && TG_THREADS >= 128
      wait_for_group_products<0>();  // An earlier product counts on this one to follow it.
#endif
    }
  }
  InFlight(const InFlight&) = delete;

  TG_INLINED Sums get() { return sums_; }

 private:
  Sums sums_;
};

#if TG_HOPPER && !TG_PRODUCER

template <bool ADD, class T, unsigned HINTS, class Sums, class A, class B>
requires(bool(Method<T, HINTS, Sums, A, B>::kRunsAlone)) class InFlight<ADD, T, HINTS, Sums, A, B> {
  using How = Method<T, HINTS, Sums, A, B>;
  TG_CONSTANT(bool, kCarries, ADD&& How::kCarriesSum);
  TG_CONSTANT(int, kLater, FollowersAt<(HINTS >> kSiteShift)>::kCount);

 public:
  template <class... C>
  TG_INLINED InFlight(const A& a, const B& b, const C&... acc) {
    if constexpr (kCarries) {
      ((carried_ = Sums(acc)), ...);
    } else {
      ((sums_ = Sums(acc)), ...);
    }
    How::fence_operands();
    product_.template start<ADD && !kCarries>(sums_, a, b);
    if constexpr (kLater == 0) b.use_idle_time();
  }
  InFlight(const InFlight&) = delete;
  // That takes a branch, which would part the work that follows get().
  TG_INLINED ~InFlight() {
    finish();
    product_.keep_operand();
  }

  TG_INLINED Sums get() {
    finish();
    return sums_;
  }

 private:
  TG_INLINED void finish() {
    if (finished_) return;
    finished_ = true;
    product_.template finish<kLater>(sums_);
    How::free_operands();
    if constexpr (kCarries) sums_ += carried_;
  }

  Sums sums_;
  Either<kCarries, Sums, Absent> carried_;
  ProductByGroups<How::kDepth, HINTS, Sums, A, B> product_;
  bool finished_ = false;
};

#endif

}  // namespace tegula::detail
