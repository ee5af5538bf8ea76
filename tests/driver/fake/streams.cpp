// The fake driver's streams, events and graphs.
#include <utility>

#include "model.hpp"

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  FAKE_CALL();
  *stream = keep(new CUstream_st{current()});
  return ++control().live.streams, CUDA_SUCCESS;
}
CUresult cuStreamDestroy(CUstream stream) {
  FAKE_RELEASE();
  stream_of(stream, __func__).alive = false;
  return --control().live.streams, CUDA_SUCCESS;
}
CUresult cuStreamSynchronize(CUstream handle) {
  FAKE_CALL();
  forbid_in_capture(__func__);
  const CUstream_st& stream = stream_of(handle, __func__);
  if (stream.capturing) misuse("a stream is synchronised in its own capture");
  return merge(model().host, stream.clock), control().fault;
}
CUresult cuStreamQuery(CUstream handle) {
  FAKE_CALL();
  return reached({}, stream_of(handle, __func__).clock) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned /*flags*/) {
  FAKE_CALL();
  CUstream_st& stream = stream_of(handle, __func__);
  if (stream.capturing != event->captured) misuse("a wait crosses the edge of a capture");
  return merge(stream.clock, event->clock), CUDA_SUCCESS;
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  FAKE_CALL();
  return *context = stream->context, CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  FAKE_CALL();
  *status = stream_of(handle, __func__).capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}
CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode /*mode*/) {
  FAKE_CALL();
  stream_of(handle, __func__).capturing = true;
  return model().capturing.insert(handle), CUDA_SUCCESS;
}
CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  FAKE_RELEASE();
  stream_of(handle, __func__).capturing = false;
  model().capturing.erase(handle);
  FAKE_FAILURE();
  return *graph = nullptr, ++control().live.graphs, CUDA_SUCCESS;
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return std::swap(*mode, capture_mode()), CUDA_SUCCESS;
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph /*graph*/, unsigned long long /*flags*/) {
  FAKE_CALL();
  return *ready = nullptr, ++control().live.graphs, CUDA_SUCCESS;
}
CUresult cuGraphLaunch(CUgraphExec /*ready*/, CUstream handle) {
  FAKE_CALL();
  return stream_of(handle, __func__), CUDA_SUCCESS;
}
CUresult cuGraphDestroy(CUgraph /*graph*/) {
  FAKE_RELEASE();
  return --control().live.graphs, CUDA_SUCCESS;
}
CUresult cuGraphExecDestroy(CUgraphExec /*ready*/) { return cuGraphDestroy(nullptr); }

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  FAKE_CALL();
  *event = new CUevent_st();
  return ++control().live.events, CUDA_SUCCESS;
}
CUresult cuEventDestroy(CUevent event) {
  FAKE_RELEASE();
  delete event;
  return --control().live.events, CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream handle) {
  FAKE_CALL();
  const CUstream_st& stream = stream_of(handle, __func__);
  *event = {stream.clock, stream.capturing};
  return CUDA_SUCCESS;
}
CUresult cuEventQuery(CUevent event) {
  FAKE_CALL();
  return reached({}, event->clock) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
CUresult cuEventSynchronize(CUevent event) {
  FAKE_CALL();
  forbid_in_capture(__func__);
  return merge(model().host, event->clock), control().fault;
}
CUresult cuEventElapsedTime(float* milliseconds, CUevent /*start*/, CUevent /*end*/) {
  FAKE_CALL();
  return *milliseconds = 2, CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
