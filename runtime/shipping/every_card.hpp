// The library picks other kernels on other cards, so a bundle takes what each card would launch.
#pragma once
#include <tegula/dynamic_kernel.hpp>
#include <tegula/rehearsal.hpp>
#include <vector>

#include "compile/facts.hpp"

namespace tegula::detail {

struct CardVariant {
  DynamicKernel kernel;
  Facts facts;
};

/// What the rehearsal launches on any card of an architecture, where 0 is the CPU.
std::vector<CardVariant> variants_on(int architecture, const Rehearsal& rehearsal);

/// Those that `variants_on` takes.
std::vector<int> described_architectures();

}  // namespace tegula::detail
