// Divides a multiprocessor among programs, a program's registers between its roles, and its memory among stages.
#pragma once
#include <optional>
#include <tegula/plan.hpp>

#include "compile/multiprocessor.hpp"

namespace tegula::detail {

struct RoleNeeds {
  int consumer_registers = 0;
  int producer_registers = 0;
  int shared_bytes = 0;  // beside the rings
};

struct Fit {
  int programs = 1;
  int stages = 2;
  int registers = 0;  // of each thread, at the launch
  // After the roles have traded registers. Equal to the above if they do not.
  int consumer_registers = 0;
  int producer_registers = 0;
};

struct FitLimits {
  Multiprocessor multiprocessor;
  bool trades_registers = false;
  int least_programs = 1;
  int most_programs = 4;
  int stages = 0;  // 0 if they are to be chosen
};

/// The slots of a ring, and the bytes of all the rings with their signals.
int slots_of(const RingPlan& ring, int stages);
int ring_bytes(const Plan& plan, int stages);

/// The most programs that still have stages and registers enough. Nothing if the rings do not fit.
std::optional<Fit> fit_roles(const Plan& plan, const RoleNeeds& needs, const FitLimits& limits);

/// A loop whose threads compute an operand is bound by their arithmetic, and gains more from warps than from early
/// loads.
bool crowds_out_workers(const Plan& plan, const RoleNeeds& needs, const FitLimits& limits, const Fit& fit);

}  // namespace tegula::detail
