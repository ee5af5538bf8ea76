// names: member set_member
// The members of a tile of structs.
#pragma once

#include "../operators.hpp"

namespace tegula {
namespace detail {

template <class Pointer>
inline constexpr bool kIsArrayMember = false;
template <class T, class Struct, decltype(sizeof 0) COUNT>
inline constexpr bool kIsArrayMember<T (Struct::*)[COUNT]> = true;

template <auto MEMBER>
struct MemberOf {
  template <class Struct>
  auto operator()(const Struct& whole) const {
    if constexpr (Address<Struct>) {
      return &(whole->*MEMBER);
    } else {
      return whole.*MEMBER;
    }
  }
};

template <auto MEMBER, class Member>
struct WithMember {
  template <class Struct, class V>
  Struct operator()(Struct whole, V value) const {
    whole.*MEMBER = Member(value);
    return whole;
  }
};

}  // namespace detail

/// member<&Particle::mass>(t) is that member of each lane. Of addresses, it is the member's addresses.
template <auto MEMBER, class X>
auto member(const X& x) {
  using namespace detail;
  static_assert(
      !kIsArrayMember<decltype(MEMBER)>,
      "a tile cannot hold arrays: take an element of the member with map([](auto s) { return s.name[0]; }, t)");
  auto result = apply_function<MemberOf<MEMBER>>(x);
  TG_IF_CHECKED(if constexpr (AnyTile<X> && Address<ElementOf<X>>) result.origin = x.origin;)
  return result;
}

/// set_member<&Particle::mass>(t, value) assigns to that member of each lane of a variable.
template <auto MEMBER, class X, class V>
void set_member(X& structs, const V& value) {
  using namespace detail;
  static_assert(Record<ElementOf<X>>,
                "set_member changes a variable: for memory, write store(member<&Struct::name>(p), value)");
  using Member = decltype(MemberOf<MEMBER>{}(some<ElementOf<X>>()));
  require_lossless<V, Member>();
  structs = apply_function<WithMember<MEMBER, Member>>(structs, value);
}

}  // namespace tegula
