// Tegula inside a CUDA program: on its stream and memory, beside cuBLAS, and in its graph.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <tegula/tegula.hpp>
#include <vector>

#include "bias_relu.tg.hpp"

namespace {

constexpr int kSize = 100;

// Success is 0 for the CUDA runtime and cuBLAS alike.
void must(int status) {
  if (status != 0) throw std::runtime_error("a CUDA call failed with status " + std::to_string(status));
}

float* device_copy(const std::vector<float>& values) {
  void* memory = nullptr;
  must(cudaMalloc(&memory, values.size() * sizeof(float)));
  must(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return static_cast<float*>(memory);
}

std::vector<float> small_integers(int count, int period) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i * i % period - 3);
  return values;
}

bool is_right(const std::vector<float>& out, const std::vector<float>& x, const std::vector<float>& bias) {
  for (int i = 0; i < kSize * kSize; ++i) {
    float sum = bias[i % kSize];
    for (int k = 0; k < kSize; ++k) sum += x[i / kSize * kSize + k] * x[k * kSize + i % kSize];
    if (out[i] != std::max(sum, 0.0F)) return false;
  }
  return true;
}

// out = relu(x * x + bias), captured once and replayed twice.
bool run(cudaStream_t theirs, cublasHandle_t blas) {
  const auto x_values = small_integers(kSize * kSize, 11);
  const auto bias_values = small_integers(kSize, 7);
  float* x = device_copy(x_values);
  float* bias = device_copy(bias_values);

  const tg::Stream stream = tg::Stream::borrow(theirs);
  const auto out = stream.alloc<float>(kSize * kSize);
  must(cublasSetStream(blas, stream.native()));

  cudaGraph_t graph = nullptr;
  must(cudaStreamBeginCapture(theirs, cudaStreamCaptureModeGlobal));
  {
    const auto product = stream.scratch<float>(kSize * kSize);
    const float one = 1;
    const float zero = 0;
    must(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, x, kSize, x, kSize, &zero,
                     product.data(), kSize));
    BiasRelu<>()(stream, kSize, product, bias, out, kSize);  // Even a first launch, which compiles, may be captured.
  }
  must(cudaStreamEndCapture(theirs, &graph));
  cudaGraphExec_t ready = nullptr;
  must(cudaGraphInstantiate(&ready, graph, 0));

  bool right = true;
  for (int replay = 0; replay < 2; ++replay) {
    stream.fill(out, -1);
    must(cudaGraphLaunch(ready, theirs));
    right = is_right(stream.download(out), x_values, bias_values) && right;
  }
  must(cudaGraphExecDestroy(ready));
  must(cudaGraphDestroy(graph));
  must(cudaFree(x));
  must(cudaFree(bias));
  return right;
}

}  // namespace

int main() try {
  if (tg::Device::cuda_count() == 0) {
    std::puts("Skipped: there is no GPU.");
    return 77;
  }
  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  must(cudaStreamCreate(&stream));
  must(cublasCreate(&blas));
  const bool right = run(stream, blas);  // The borrowed stream ends before its handle does.
  must(cublasDestroy(blas));
  must(cudaStreamDestroy(stream));
  std::puts(right ? "The graph gives the right result." : "The result is WRONG.");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
