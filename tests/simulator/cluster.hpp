// The programs of a cluster run together, and each has a state of its own.
#pragma once

#include <array>
#include <memory>
#include <utility>

namespace tegula::simulator {

constexpr int kMostMembers = 8;

/// The program whose memory and signals are meant. It is the running thread's, unless that reaches into another.
inline thread_local int current_member = 0;
inline thread_local int member_count = 1;

template <class State>
State& of_member() {
  thread_local std::array<std::unique_ptr<State>, kMostMembers> states;
  std::unique_ptr<State>& state = states.at(current_member);
  if (!state) state = std::make_unique<State>();
  return *state;
}

template <class Body>
void in_member(int member, const Body& body) {
  const int own = std::exchange(current_member, member);
  body();
  current_member = own;
}

template <class Body>
void in_each_member(const Body& body) {
  for (int member = 0; member < member_count; ++member) in_member(member, body);
}

}  // namespace tegula::simulator
