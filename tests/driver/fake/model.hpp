// The fake driver's state. Each stream has a vector clock, so "A ends before B starts" can be asked of any two points.
#pragma once
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "control.hpp"

namespace fake {
using Clock = std::map<const void*, long>;
}

struct CUctx_st {
  int device;
  unsigned long long id;
  bool alive = true;
};

struct CUstream_st {
  CUcontext context;
  fake::Clock clock = {};
  bool alive = true;
  bool capturing = false;
};

struct CUevent_st {
  fake::Clock clock;
  bool captured = false;
};

struct CUmod_st {
  CUcontext context;
  std::string image;
};

struct CUfunc_st {
  CUcontext context;
  std::string name;
  std::vector<std::size_t> parameter_bytes;
  unsigned shared_allowance = 48 << 10;
};

namespace fake {

struct Memory {
  std::size_t bytes;
  Clock ready, uses;
  bool in_graph;
};

struct Model {
  std::recursive_mutex mutex;
  Control control;
  Clock host;  // What the host has seen finish.
  std::map<CUdeviceptr, Memory> memory;
  std::set<CUstream> capturing;
  std::vector<void*> handles;  // Never freed, so that a late use can be reported.
};

Model& model();

template <class T>
T* keep(T* handle) {
  model().handles.push_back(handle);
  return handle;
}

void merge(Clock& into, const Clock& from);
bool reached(const Clock& now, const Clock& point);
void misuse(const std::string& what);

std::vector<CUcontext>& context_stack();
CUcontext current();
CUstreamCaptureMode& capture_mode();

/// Checks that the stream exists and that its context is current. The default streams are one for each context.
CUstream_st& stream_of(CUstream handle, const char* call);
/// Reports a call that would invalidate a capture.
void forbid_in_capture(const char* call);
/// New work on the stream touches the memory at this address, if that is ours.
void touch(CUstream_st& stream, CUdeviceptr address);

/// Notes a call, and gives the failure that the test asked for, if any.
CUresult enter(const char* call);

}  // namespace fake

#define FAKE_RELEASE() const std::lock_guard lock(fake::model().mutex)
#define FAKE_FAILURE() \
  if (const CUresult injected = fake::enter(__func__); injected != CUDA_SUCCESS) return injected
#define FAKE_CALL() \
  FAKE_RELEASE();   \
  FAKE_FAILURE()
