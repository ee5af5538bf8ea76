// What the library would launch on a GPU, found with no GPU.
#pragma once
#include <cstddef>
#include <functional>
#include <string>
#include <tegula/code.hpp>
#include <tegula/stream.hpp>
#include <vector>

namespace tegula::test {

struct DryLaunch {
  std::string name;
  const Code* code;

  /// The bytes of a thread's widest "load" or "store".
  [[nodiscard]] int widest(const std::string& access) const;
};

struct DryRun {
  std::vector<DryLaunch> launches;
  std::size_t scratch_bytes = 0;
};

/// Gives `work` a stream whose kernels are compiled by NVRTC and never run. Its buffers have addresses and no memory,
/// so they may have any size.
DryRun dry_run(int architecture, const std::function<void(const Stream&)>& work);

bool tests_every_card();

/// Every kernel of `work` compiles, keeps to a card's real limits, and has no stack, so that nothing spills.
/// The cards are sm_90 and one of sm_80, 86, 89, 100 and 120, or with TEGULA_TEST_EVERY_CARD all of them.
std::vector<DryRun> check_fits(const std::function<void(const Stream&)>& work);

/// The same, and the first kernel loads and stores at least this many bytes a thread.
void check_code(int load_bytes, int store_bytes, const std::function<void(const Stream&)>& work);

}  // namespace tegula::test
