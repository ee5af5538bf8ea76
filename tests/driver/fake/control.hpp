// A stand-in for libcuda that runs no kernel. It tracks contexts, captures and the order between streams, and reports
// each use of the API that a real GPU might punish only now and then.
#pragma once
#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace fake {

struct Launch {
  std::string function;
  std::array<unsigned, 3> grid;
  unsigned threads, shared_bytes;
  CUstream stream;
  std::vector<std::uint64_t> words;  // The start of each parameter.
  bool early = false;
};

struct TensorMap {
  std::array<std::uint64_t, 4> extents;
  std::array<std::uint64_t, 3> pitches;
  std::array<unsigned, 4> box;
  CUtensorMapSwizzle swizzle;
};

struct Resources {
  int allocations = 0, events = 0, streams = 0, graphs = 0, modules = 0;

  bool operator==(const Resources&) const = default;
};

/// Tests read and write this while no other thread is in the driver.
struct Control {
  int version = 13000;
  int architecture = 90;  // Read when Tegula first meets a context.
  std::string name = "NVIDIA H100 80GB HBM3";
  int multiprocessors = 132, warps = 64, programs = 32;
  int shared_limit = 227 << 10;
  bool has_pools = true;
  std::size_t memory_left = std::size_t{16} << 30;

  long fail_after = -1;        // This many calls succeed, and the next fails. Those that only release never fail.
  std::string fail_call;       // Or the next call of this name does.
  bool keeps_failing = false;  // And every later call of that name.
  CUresult failure = CUDA_ERROR_UNKNOWN;
  CUresult fault = CUDA_SUCCESS;  // What every wait and launch answers.

  bool keep_history = true;
  std::vector<std::string> calls;
  std::vector<Launch> launches;
  std::vector<TensorMap> maps;
  std::vector<int> pool_peers;  // The devices that were let into a pool.
  std::vector<std::string> misuse;
  Resources live;
};

Control& control();

CUcontext create_context(int device);
void destroy_context(CUcontext context);

}  // namespace fake
