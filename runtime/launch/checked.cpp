#include "launch/checked.hpp"

#include <cstring>

#include "base/format.hpp"
#include "check/captured.hpp"
#include "check/regions.hpp"
#include "check/replay.hpp"
#include "check/report.hpp"
#include "launch/arguments.hpp"

namespace tegula::detail {
namespace {

Buffer<std::byte> upload_state(const Stream& stream, const Regions& regions) {
  const std::size_t table_bytes = regions.table.size() * sizeof(CheckedRegion);
  std::vector<std::byte> bytes(sizeof(CheckedLaunch) + table_bytes);
  std::memcpy(bytes.data(), &regions.launch, sizeof(CheckedLaunch));
  if (table_bytes != 0) std::memcpy(bytes.data() + sizeof(CheckedLaunch), regions.table.data(), table_bytes);
  auto state = stream.scratch<std::byte>(bytes.size());
  stream.upload(state, bytes);
  return state;
}

}  // namespace

void launch_checked(const LaunchToCheck& launch) {
  const Stream& stream = launch.stream;
  const bool capturing = stream.capturing();
  const bool follows_writes = !launch.instance.options.check_bounds && !capturing;
  PackedArguments packed(launch.function, launch.arguments, stream.queue(), follows_writes);
  if (capturing) {
    const Regions regions(launch);
    return stream.queue().launch(launch.function, launch.grid, packed.addresses_with(watch_captured(launch, regions)));
  }
  if (!stream.queue().verdicts.empty()) stream.sync();  // An earlier graph's fault is not this launch's.

  const Replay replay(launch);
  const Regions regions(launch);
  const Buffer<std::byte> state = upload_state(stream, regions);
  stream.queue().launch(launch.function, launch.grid, packed.addresses_with(state.region().address));
  CheckedLaunch outcome;
  try {
    outcome = stream.download(state.as<CheckedLaunch>().subspan(0, 1))[0];
  } catch (const Error& error) {
    fail(error.kind(), "{} failed in a way that checked mode does not see: {}", launch.instance.name, error.what());
  }
  if (outcome.failed == kNoProgram) return;
  fail(ErrorKind::Check, "{}{}", describe_fault({launch, regions}, outcome), replay.save());
}

}  // namespace tegula::detail
