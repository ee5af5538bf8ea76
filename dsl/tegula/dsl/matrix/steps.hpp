// A pipeline's step is one fetch or a tuple of them.
#pragma once

#include "../tuple.hpp"

namespace tegula::detail {

/// f(one fetch, ...) for a fetch or a tuple of them.
template <class Step, class F>
auto with_fetches(const Step& step, const F& f) {
  if constexpr (requires { step.fourth; }) {
    return f(step.first, step.second, step.third, step.fourth);
  } else if constexpr (requires { step.third; }) {
    return f(step.first, step.second, step.third);
  } else if constexpr (AnyTuple<Step>) {
    return f(step.first, step.second);
  } else {
    return f(step);
  }
}

template <class... X>
auto one_or_tuple(const X&... x) {
  if constexpr (sizeof...(X) == 1) {
    return (x, ...);
  } else {
    return tuple<X...>(x...);
  }
}

}  // namespace tegula::detail
