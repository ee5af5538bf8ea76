// `simulation_peers NAME SIZE` checks a hand-written kernel, or cuSPARSE or cuFFT, and prints its GPU time in
// microseconds: the best of its configurations.
#include <cufft.h>
#include <cusparse.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <map>
#include <numbers>
#include <string>

#include "timing.cuh"

namespace {

// Element i of every input, in [1, 2). The host needs no copy of them.
__host__ __device__ float input_at(std::uint64_t bits) {
  for (int round = 0; round < 3; ++round) bits = ((bits + 1) ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
  return 1 + static_cast<float>(bits >> 41) * 0x1p-23F;
}

template <class T, class Value>
__global__ void tabulate_kernel(T* out, std::size_t count, Value value) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i < count) out[i] = value(i);
}

template <class T, class Value>
void tabulate(const DeviceArray<T>& array, Value value) {
  const std::size_t count = array.bytes() / sizeof(T);
  tabulate_kernel<<<(count + 255) / 256, 256>>>(array.get(), count, value);
}

struct Input {
  __device__ float operator()(std::size_t i) const { return input_at(i); }
};

// Checks a sample of what `run` writes, and times it. Where `expected` is NaN, nothing may be written.
template <class T, class Run, class Expected>
double check_and_time(const DeviceArray<T>& out, Run run, Expected expected, double tolerance) {
  check(cudaMemset(out.get(), 0xFF, out.bytes()));
  run();
  const std::size_t count = out.bytes() / sizeof(T);
  for (std::size_t sample = 0; sample < 1000; ++sample) {
    const std::size_t i = sample * 2654435761U % count;
    T actual = 0;
    check(cudaMemcpy(&actual, out.get() + i, sizeof(T), cudaMemcpyDeviceToHost));
    const double wanted = expected(i);
    require(std::isnan(wanted) ? std::isnan(actual) : std::abs(actual - wanted) <= tolerance,
            "the output differs from the reference");
  }
  return device_microseconds(run);
}

dim3 grid_over(int side, dim3 block) {
  return {(side + block.x - 1) / block.x, (side + block.y - 1) / block.y, (side + block.z - 1) / block.z};
}

// The cell beside another in a periodic box.
__host__ __device__ std::size_t beside(std::size_t cell, std::size_t side, int x, int y, int z) {
  return (cell + side + x) % side + (cell / side + side + y) % side * side +
         (cell / side / side + side + z) % side * side * side;
}

template <class T>
__global__ void seven_points(const T* __restrict__ in, T* __restrict__ out, int nx, int ny, int nz, T centre, T side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1 || z < 1 || z >= nz - 1) return;
  const int i = (z * ny + y) * nx + x;
  out[i] =
      centre * in[i] + side * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - nx * ny] + in[i + nx * ny]);
}

template <class T>
double time_seven_points(int n) {
  const std::size_t side = n, cells = side * side * side;
  const DeviceArray<T> in(cells), out(cells);
  tabulate(in, Input{});
  const auto expected = [&](std::size_t i) {
    double total = 0.25 * input_at(i);
    for (const std::size_t step : {std::size_t{1}, side, side * side}) {
      if (i / step % side == 0 || i / step % side == side - 1) return std::numeric_limits<double>::quiet_NaN();
      total += 0.125 * (double{input_at(i - step)} + input_at(i + step));
    }
    return total;
  };
  double best = INFINITY;
  for (const dim3 block : {dim3(256), dim3(128, 2), dim3(128, 4), dim3(64, 4), dim3(64, 2, 2), dim3(32, 4, 2)}) {
    const auto run = [&] {
      seven_points<T><<<grid_over(n, block), block>>>(in.get(), out.get(), n, n, n, 0.25, 0.125);
    };
    best = std::min(best, check_and_time(out, run, expected, sizeof(T) == 4 ? 1e-5 : 1e-13));
  }
  return best;
}

constexpr int kVelocities = 19;
constexpr float kOmega = 1.25F;

struct Velocity {
  int x, y, z;
  float weight;
};

__host__ __device__ constexpr Velocity velocity(int q) {
  constexpr int kSteps[10][3] = {{0, 0, 0},  {1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0},
                                 {1, -1, 0}, {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}};
  const int pair = (q + 1) / 2, sign = q % 2 == 1 ? 1 : -1;
  const float weight = pair == 0 ? 1 / 3.0F : pair <= 3 ? 1 / 18.0F : 1 / 36.0F;
  return {sign * kSteps[pair][0], sign * kSteps[pair][1], sign * kSteps[pair][2], weight};
}

template <class T>
__host__ __device__ void relax(T (&f)[kVelocities], T omega) {
  T density = 0, ux = 0, uy = 0, uz = 0;
#pragma unroll
  for (int q = 0; q < kVelocities; ++q) {
    const Velocity c = velocity(q);
    density += f[q], ux += c.x * f[q], uy += c.y * f[q], uz += c.z * f[q];
  }
  ux /= density, uy /= density, uz /= density;
  const T rest = 1 - T(1.5) * (ux * ux + uy * uy + uz * uz);
#pragma unroll
  for (int q = 0; q < kVelocities; ++q) {
    const Velocity c = velocity(q);
    const T along = c.x * ux + c.y * uy + c.z * uz;
    f[q] += omega * (c.weight * density * (rest + 3 * along + T(4.5) * along * along) - f[q]);
  }
}

__global__ void lattice_step(const float* __restrict__ in, float* __restrict__ out, int nx, int ny, int nz,
                             float omega) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
  if (x >= nx || y >= ny) return;
  const auto wrap = [](int i, int n) { return i < 0 ? i + n : i >= n ? i - n : i; };
  const std::size_t cells = std::size_t{1} * nx * ny * nz;
  float f[kVelocities];
#pragma unroll
  for (int q = 0; q < kVelocities; ++q) {
    const Velocity c = velocity(q);
    f[q] = in[q * cells + ((wrap(z - c.z, nz) * ny + wrap(y - c.y, ny)) * nx + wrap(x - c.x, nx))];
  }
  relax(f, omega);
#pragma unroll
  for (int q = 0; q < kVelocities; ++q) out[q * cells + ((z * ny + y) * nx + x)] = f[q];
}

double time_lattice_step(int n) {
  const std::size_t cells = std::size_t{1} * n * n * n;
  const DeviceArray<float> in(kVelocities * cells), out(kVelocities * cells);
  tabulate(in, Input{});
  const auto expected = [&](std::size_t i) {
    double f[kVelocities];
    for (int q = 0; q < kVelocities; ++q) {
      const Velocity c = velocity(q);
      f[q] = input_at(q * cells + beside(i % cells, n, -c.x, -c.y, -c.z));
    }
    relax<double>(f, kOmega);
    return f[i / cells];
  };
  double best = INFINITY;
  for (const dim3 block : {dim3(64), dim3(128), dim3(256), dim3(256, 2)}) {
    const auto run = [&] { lattice_step<<<grid_over(n, block), block>>>(in.get(), out.get(), n, n, n, kOmega); };
    best = std::min(best, check_and_time(out, run, expected, 1e-4));
  }
  return best;
}

constexpr int kEntries = 27;

struct RowStart {
  __device__ int operator()(std::size_t row) const { return static_cast<int>(kEntries * row); }
};

struct EntryColumn {
  __host__ __device__ int operator()(std::size_t i) const {
    const int k = static_cast<int>(i % kEntries);
    return static_cast<int>(beside(i / kEntries, side, k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1));
  }
  int side;
};

void succeed(cusparseStatus_t status) { require(status == CUSPARSE_STATUS_SUCCESS, cusparseGetErrorString(status)); }

double time_sparse_product(int side) {
  const int n = side * side * side, entries = kEntries * n;
  const DeviceArray<int> starts(n + 1), columns(entries);
  const DeviceArray<double> values(entries), x(n), y(n);
  tabulate(starts, RowStart{}), tabulate(columns, EntryColumn{side}), tabulate(values, Input{}), tabulate(x, Input{});
  const auto expected = [&](std::size_t row) {
    double total = 0;
    for (std::size_t i = kEntries * row; i < kEntries * (row + 1); ++i)
      total += double{input_at(i)} * input_at(EntryColumn{side}(i));
    return total;
  };
  cusparseHandle_t handle{};
  cusparseDnVecDescr_t in{}, out{};
  succeed(cusparseCreate(&handle));
  succeed(cusparseCreateDnVec(&in, n, x.get(), CUDA_R_64F));
  succeed(cusparseCreateDnVec(&out, n, y.get(), CUDA_R_64F));
  double best = INFINITY;
  for (const cusparseSpMVAlg_t algorithm : {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) {
    cusparseSpMatDescr_t matrix{};
    succeed(cusparseCreateCsr(&matrix, n, n, entries, starts.get(), columns.get(), values.get(), CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    const double one = 1, zero = 0;
    const auto call = [&](auto step, auto last) {
      succeed(
          step(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out, CUDA_R_64F, algorithm, last));
    };
    std::size_t bytes = 0;
    call(cusparseSpMV_bufferSize, &bytes);
    const DeviceArray<char> scratch(std::max<std::size_t>(bytes, 1));
    call(cusparseSpMV_preprocess, scratch.get());
    const auto run = [&] { call(cusparseSpMV, scratch.get()); };
    best = std::min(best, check_and_time(y, run, expected, 1e-11));
  }
  return best;
}

double time_fourier(int rows) {
  constexpr std::size_t kPoints = 256;
  const DeviceArray<float> in(2 * kPoints * rows), out(2 * kPoints * rows);
  tabulate(in, Input{});
  cufftHandle plan{};
  require(cufftPlan1d(&plan, kPoints, CUFFT_C2C, rows) == CUFFT_SUCCESS, "cuFFT made no plan");
  const auto run = [&] {
    auto *from = reinterpret_cast<cufftComplex*>(in.get()), *to = reinterpret_cast<cufftComplex*>(out.get());
    require(cufftExecC2C(plan, from, to, CUFFT_FORWARD) == CUFFT_SUCCESS, "cuFFT failed");
  };
  const auto expected = [&](std::size_t i) {
    const std::size_t bin = i / 2 % kPoints, first = i / 2 - bin;
    std::complex<double> total;
    for (std::size_t j = 0; j < kPoints; ++j) {
      total += std::complex<double>(input_at(2 * (first + j)), input_at(2 * (first + j) + 1)) *
               std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(j * bin) / kPoints);
    }
    return i % 2 == 0 ? total.real() : total.imag();
  };
  return check_and_time(out, run, expected, 1e-3);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, double (*)(int)> peers{
      {"f32/seven_points", time_seven_points<float>},
      {"f64/seven_points", time_seven_points<double>},
      {"f32/lattice_step", time_lattice_step},
      {"f64/sparse_product", time_sparse_product},
      {"c64/fourier", time_fourier},
  };
  require(argc == 3 && peers.contains(argv[1]), "usage: simulation_peers NAME SIZE");
  std::printf("%f\n", peers.at(argv[1])(static_cast<int>(std::strtol(argv[2], nullptr, 10))));
}
