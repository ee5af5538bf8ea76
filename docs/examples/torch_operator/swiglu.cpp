// A Tegula kernel behind a C function that takes DLPack tensors and the caller's stream. It needs no PyTorch to build.
#include "swiglu.tg.hpp"

#include <dlpack/dlpack.h>

#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <tegula/tegula.hpp>

namespace {

int64_t element_count(const DLTensor& tensor) {
  return std::accumulate(tensor.shape, tensor.shape + tensor.ndim, int64_t{1}, std::multiplies());
}

template <class T>
void launch(const tg::Stream& stream, const DLTensor& gate, const DLTensor& up, const DLTensor& out) {
  const int64_t n = element_count(out);
  if (element_count(gate) != n || element_count(up) != n) throw std::invalid_argument("the tensors differ in size");
  const tg::Device device = stream.device();
  const Swiglu<T> kernel;
  kernel(stream, tg::cdiv(n, kernel.constants.BLOCK), tg::from_dlpack<T>(gate, device), tg::from_dlpack<T>(up, device),
         tg::from_dlpack<T>(out, device), n);
}

}  // namespace

/// Gives null, or an error's message.
extern "C" const char* swiglu_forward(const DLTensor* gate, const DLTensor* up, const DLTensor* out,
                                      CUstream_st* handle) {
  thread_local std::string message;
  try {
    const tg::Stream stream =
        out->device.device_type == kDLCPU ? tg::Stream(tg::Device::cpu()) : tg::Stream::borrow(handle);
    (out->dtype.code == kDLBfloat ? launch<tg::bf16> : launch<float>)(stream, *gate, *up, *out);
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}
