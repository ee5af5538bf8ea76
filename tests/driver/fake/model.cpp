#include "model.hpp"

#include <algorithm>

namespace fake {
namespace {

// Plain data, because statics call the driver after a thread's objects have been destroyed.
thread_local std::vector<CUcontext>* stack = nullptr;

}  // namespace

Model& model() {
  static auto* const instance = new Model();
  return *instance;
}

Control& control() { return model().control; }

void merge(Clock& into, const Clock& from) {
  for (const auto& [stream, time] : from) into[stream] = std::max(into[stream], time);
}

bool reached(const Clock& now, const Clock& point) {
  Clock known = now;
  merge(known, model().host);
  return std::ranges::all_of(point, [&](const auto& entry) { return known[entry.first] >= entry.second; });
}

void misuse(const std::string& what) { control().misuse.push_back(what); }

std::vector<CUcontext>& context_stack() {
  if (stack == nullptr) stack = keep(new std::vector<CUcontext>());
  return *stack;
}

CUcontext current() { return context_stack().empty() ? nullptr : context_stack().back(); }

CUstreamCaptureMode& capture_mode() {
  thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

CUstream_st& stream_of(CUstream handle, const char* call) {
  static auto* const defaults = new std::map<CUcontext, CUstream_st>();
  if (handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    handle = &defaults->try_emplace(current(), CUstream_st{current()}).first->second;
  }
  if (!handle->alive || handle->context == nullptr || !handle->context->alive)
    misuse(call + std::string(": dead stream"));
  if (handle->context != current()) misuse(call + std::string(": the stream's context is not current"));
  return *handle;
}

void forbid_in_capture(const char* call) {
  if (model().capturing.empty() || capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  misuse(call + std::string(": would invalidate a capture"));
}

void touch(CUstream_st& stream, CUdeviceptr address) {
  auto found = model().memory.upper_bound(address);
  if (stream.capturing || found == model().memory.begin()) return;
  --found;
  if (address >= found->first + found->second.bytes) return;
  if (!reached(stream.clock, found->second.ready)) misuse("memory is used before its allocation is reached");
  found->second.uses[&stream] = ++stream.clock[&stream];
}

CUresult enter(const char* call) {
  Control& state = control();
  if (state.keep_history) state.calls.emplace_back(call);
  const bool named = state.fail_call == call;
  if (named && !state.keeps_failing) state.fail_call.clear();
  return named || (state.fail_after >= 0 && state.fail_after-- == 0) ? state.failure : CUDA_SUCCESS;
}

}  // namespace fake
