#pragma once
#include <doctest/doctest.h>

#include <algorithm>
#include <tegula/tegula.hpp>

#include "fake/control.hpp"
#include "runtime/errors.hpp"

namespace tegula::test {

/// A test's own context, current for its length. At the end nothing may have been misused or leaked.
struct FakeGpu {
  FakeGpu() {
    driver = {};
    driver.live = before;
    cuCtxPushCurrent(context);
  }
  FakeGpu(const FakeGpu&) = delete;
  FakeGpu& operator=(const FakeGpu&) = delete;
  ~FakeGpu() {
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
    CHECK(popped == context);
    for (const std::string& misuse : driver.misuse) FAIL_CHECK(misuse);
    CHECK(driver.live.allocations == before.allocations);
    CHECK(driver.live.events == before.events);
    CHECK(driver.live.graphs == before.graphs);
    CHECK(driver.live.streams <= before.streams + 2);  // A device keeps one for frees, and one for work of its own.
  }

  [[nodiscard]] long count(const std::string& call) const { return std::ranges::count(driver.calls, call); }

  fake::Control& driver = fake::control();
  const fake::Resources before = driver.live;
  CUcontext context = fake::create_context(0);
};

}  // namespace tegula::test
