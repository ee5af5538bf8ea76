// names: in_shared
// A tile that stays in shared memory, as an operand of many products.
#pragma once

#include "../matrix/fetch.hpp"

namespace tegula {
namespace detail {

template <class X>
concept AnyFetch = requires(X x) {
  x.lanes().addresses;
};

#if !TG_CPU && !TG_PRODUCER

/// A copy refers to the original's memory.
template <class Stored>
struct Resident : Stored {
  SharedBuffer<Stored::Storage::kBytes, 0, 0> buffer;

  template <class Write>
  TG_INLINED explicit Resident(const Write& write) : Stored{}, buffer() {
    this->shared_address = buffer.address;
    barrier();  // In a loop, some threads may still be reading the last one.
    write(buffer.address);
    publish_shared();
    barrier();
  }
  Resident(const Resident& other) : Stored(other), buffer(Unowned{}) {}
  Resident(Resident&& other) noexcept : Stored(other), buffer(Unowned{}) { buffer.take_over(other.buffer); }
};

#endif

}  // namespace detail

/// A tile, or what a `fetch` describes, in shared memory of its own until the variable's scope ends.
template <class X>
TG_INLINED auto in_shared(const X& x) {
  using namespace detail;
  static_assert(AnyTile<X> || AnyFetch<X>, "in_shared takes a tile or a fetch");
#if TG_CPU || TG_PRODUCER
  if constexpr (AnyFetch<X>) {
    return load(x.lanes().addresses, x.lanes().mask);
  } else {
    return Plain<ElementOf<X>, ShapeOf<X>>(x);
  }
#else
  if constexpr (AnyFetch<X>) {
    return Resident<typename X::Arrived>([&](unsigned address) {
      copy_by_threads([address] { return address; }, x, true);
      commit_copies();
      wait_for_copies<0>();
    });
  } else {
    const auto& lanes = held_as<ElementOf<X>>(x);
    return Resident<Shared<ElementOf<X>, ShapeOf<X>>>([&](unsigned address) { write_shared(address, lanes); });
  }
#endif
}

}  // namespace tegula
