// The CPU's peers: plain loops on every core, and OpenBLAS. Prints their results as JSON.
#include <cblas.h>

#include <cmath>
#include <cstdint>
#include <fstream>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <thread>

#include "common.h"

namespace {

using std::int64_t;
using Array = std::unique_ptr<float[], void (*)(void*)>;

// Aligned as Tegula's buffers are, so that no vector crosses a cache line.
Array random_array(int64_t count) {
  Array array(static_cast<float*>(std::aligned_alloc(256, count * sizeof(float))), std::free);
  require(array != nullptr, "out of memory");
  static std::minstd_rand source;
  std::uniform_real_distribution<float> draw;
  for (int64_t i = 0; i < count; ++i) array[i] = draw(source);
  return array;
}

void report(const char* name, const char* peer, const std::function<void()>& work) {
  static const char* separator = "";
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // The last peer's threads spin for a while.
  for (int i = 0; i < kWarmUps; ++i) work();
  std::vector<double> samples(kRuns);
  for (double& sample : samples) sample = host_microseconds(work);
  std::printf(R"(%s  {"case": "%s", "peer": "%s", "microseconds": %.2f, "rate": null, "unit": null})", separator, name,
              peer, median(samples));
  separator = ",\n";
}

bool near(double actual, double expected) { return std::abs(actual - expected) <= 1e-3 * std::abs(expected); }

void add(const char* name, int64_t n) {
  const Array a = random_array(n), b = random_array(n), out = random_array(n);
  report(name, "loop", [n, x = a.get(), y = b.get(), z = out.get()] {
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; ++i) z[i] = x[i] + y[i];
  });
  for (int64_t i = 0; i < n; ++i) require(out[i] == a[i] + b[i], "add is wrong");
}

// As Tegula names it.
std::string device_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (!line.starts_with("model name")) continue;
    const std::size_t first = line.find_first_not_of(' ', line.find(':') + 1);
    return "CPU (" + line.substr(first, line.find_last_not_of(' ') + 1 - first) + ")";
  }
  return "CPU";
}

// In many running sums, since -O3 may not reorder one.
void sum(const char* name, int64_t n) {
  constexpr int64_t kBlock = 1 << 16, kLanes = 32;
  const Array in = random_array(n);
  double result = 0;
  report(name, "loop", [&, x = in.get()] {
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int64_t first = 0; first < n; first += kBlock) {
      float parts[kLanes] = {};
      for (int64_t i = first; i < first + kBlock; i += kLanes) {
        for (int lane = 0; lane < kLanes; ++lane) parts[lane] += x[i + lane];
      }
      for (const float part : parts) total += part;
    }
    result = total;
  });
  double expected = 0;
  for (int64_t i = 0; i < n; ++i) expected += in[i];
  require(near(result, expected), "sum is wrong");
}

void transpose(const char* name, int64_t n) {
  const Array in = random_array(n * n), out = random_array(n * n);
  const auto in_blocks = [n, x = in.get(), y = out.get()](int64_t block) {
#pragma omp parallel for
    for (int64_t top = 0; top < n; top += block) {
      for (int64_t left = 0; left < n; left += block) {
        for (int64_t j = left; j < left + block; ++j) {
          for (int64_t i = top; i < top + block; ++i) y[j * n + i] = x[i * n + j];
        }
      }
    }
  };
  report(name, "loop", [n, x = in.get(), y = out.get()] {
#pragma omp parallel for
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < n; ++i) y[j * n + i] = x[i * n + j];
    }
  });
  report(name, "blocked loop", [&] { in_blocks(32); });
  for (int64_t k = 0; k < n * n; k += 101) require(out[k] == in[k % n * n + k / n], "transpose is wrong");
}

void softmax(const char* name, int64_t rows, int64_t columns) {
  const Array in = random_array(rows * columns), out = random_array(rows * columns);
  report(name, "loop", [&] {
#pragma omp parallel for
    for (int64_t row = 0; row < rows; ++row) {
      const float* const x = &in[row * columns];
      float* const y = &out[row * columns];
      float top = x[0], total = 0;
      for (int64_t j = 1; j < columns; ++j) top = std::max(top, x[j]);
      for (int64_t j = 0; j < columns; ++j) total += y[j] = std::exp(x[j] - top);
      const float scale = 1 / total;
      for (int64_t j = 0; j < columns; ++j) y[j] *= scale;
    }
  });
  double total = 0;
  for (int64_t j = 0; j < columns; ++j) total += std::exp(double{in[j]});
  for (int64_t j = 0; j < columns; ++j) require(near(out[j], std::exp(double{in[j]}) / total), "softmax is wrong");
}

void matmul(const char* name, int n) {
  const Array a = random_array(int64_t{n} * n), b = random_array(int64_t{n} * n), c = random_array(int64_t{n} * n);
  report(name, "openblas", [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.get(), n, b.get(), n, 0, c.get(), n);
  });
  for (int j = 0; j < n; ++j) {
    double expected = 0;
    for (int k = 0; k < n; ++k) expected += double{a[k]} * b[k * n + j];
    require(near(c[j], expected), "matmul is wrong");
  }
}

}  // namespace

int main() {
  std::printf("{\"device\": \"%s\", \"versions\": {\"openblas\": \"%s\"}, \"results\": [\n", device_name().c_str(),
              openblas_get_config());
  add("add/f32/16777216", 1 << 24);
  add("add/f32/67108864", 1 << 26);
  sum("sum/f32/67108864", 1 << 26);
  transpose("transpose/f32/8192x8192", 8192);
  softmax("softmax/f32/4096x4096", 4096, 4096);
  matmul("matmul/f32/1024x1024x1024", 1024);
  std::printf("\n]}\n");
}
