// The everyday kernels of simulations, as a new user first writes them. They measure the defaults.
#pragma once
#include <tegula/dsl.hpp>

namespace simulation {

/// A step of diffusion inside a box, whose faces are left alone. {cdiv(nx, COLUMNS), cdiv(ny, ROWS), nz} programs.
template <class T, int ROWS, int COLUMNS>
void seven_points(const T* in, T* out, int nx, int ny, int nz, T centre, T side) {
  using namespace tg;
  auto x = program_id(Axis::X) * COLUMNS + arange<0, COLUMNS>();
  auto y = column(program_id(Axis::Y) * ROWS + arange<0, ROWS>());
  auto z = program_id(Axis::Z);
  auto inside = x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1;
  auto at = (z * ny + y) * nx + x;
  auto p = in + at;
  auto around = load(p - 1, inside) + load(p + 1, inside) + load(p - nx, inside) + load(p + nx, inside) +
                load(p - nx * ny, inside) + load(p + nx * ny, inside);
  store(out + at, centre * load(p, inside) + side * around, inside);
}
TG_KERNEL(SevenPoints, seven_points, ROWS = 8, COLUMNS = 128);

struct Velocity {
  int x, y, z;
  float weight;
};

/// D3Q19: rest, then the six faces and the twelve edges of a cube, in opposite pairs.
constexpr Velocity velocity(int q) {
  constexpr int kSteps[10][3] = {{0, 0, 0},  {1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0},
                                 {1, -1, 0}, {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}};
  const int pair = (q + 1) / 2, sign = q % 2 == 1 ? 1 : -1;
  const float weight = pair == 0 ? 1 / 3.0F : pair <= 3 ? 1 / 18.0F : 1 / 36.0F;
  return {sign * kSteps[pair][0], sign * kSteps[pair][1], sign * kSteps[pair][2], weight};
}

/// A lattice Boltzmann step in a periodic box: each cell pulls its 19 populations, and relaxes them.
/// {cdiv(nx, BLOCK), ny, nz} programs.
template <int BLOCK>
void lattice_step(const float* in, float* out, int nx, int ny, int nz, float omega) {
  using namespace tg;
  auto from = view<1, 1, 1, BLOCK>(in, {19, nz, ny, nx});
  auto to = view<1, 1, 1, BLOCK>(out, {19, nz, ny, nx});
  auto x = program_id(Axis::X) * BLOCK, y = program_id(Axis::Y), z = program_id(Axis::Z);
  Tile<float, 1, 1, 1, BLOCK> f[19];
  auto density = zeros<float, 1, 1, 1, BLOCK>(), ux = density, uy = density, uz = density;
  static_for<0, 19>([&]<int Q>() {
    constexpr Velocity kC = velocity(Q);
    f[Q] = load(from, {Q, z - kC.z, y - kC.y, x - kC.x}, periodic);
    density += f[Q], ux += kC.x * f[Q], uy += kC.y * f[Q], uz += kC.z * f[Q];
  });
  ux /= density, uy /= density, uz /= density;
  auto rest = 1 - 1.5 * (ux * ux + uy * uy + uz * uz);
  static_for<0, 19>([&]<int Q>() {
    constexpr Velocity kC = velocity(Q);
    auto along = kC.x * ux + kC.y * uy + kC.z * uz;
    auto equilibrium = kC.weight * density * (rest + 3 * along + 4.5 * along * along);
    store(to, {Q, z, y, x}, f[Q] + omega * (equilibrium - f[Q]));
  });
}
TG_KERNEL(LatticeStep, lattice_step, BLOCK = 256);

/// y = A x, for A in compressed sparse rows. cdiv(n, ROWS) programs.
template <int ROWS, int WIDTH>
void sparse_product(const int* starts, const int* columns, const double* values, const double* x, double* y, int n) {
  using namespace tg;
  auto row = program_id(0) * ROWS + arange<0, ROWS>();
  auto begin = load(starts + row, row < n), end = load(starts + row + 1, row < n);
  auto total = zeros<double, ROWS, WIDTH>();
  for (int k = 0, longest = max(end - begin); k < longest; k += WIDTH) {
    auto entry = column(begin) + k + arange<0, WIDTH>();
    auto live = entry < column(end);
    total += load(values + entry, live) * load(x + load(columns + entry, live), live);
  }
  store(y + row, sum<1>(total), row < n);
}
TG_KERNEL(SparseProduct, sparse_product, ROWS = 32, WIDTH = 32);

/// Stockham's passes. Lane (row, m, k) of x is bin k of the transform of the row's samples m, m + M, m + 2M, ...
template <int M, int BINS>
auto butterflies(auto x) {
  using namespace tg;
  if constexpr (M == 1) {
    return at<1, 0>(x);
  } else {
    auto turn = cast<float>(arange<0, BINS>()) / -BINS;
    auto even = slice<1, 0, M / 2>(x);
    auto odd = slice<1, M / 2, M>(x) * make_complex(cospi(turn), sinpi(turn));
    return butterflies<M / 2, 2 * BINS>(concat<2>(even + odd, even - odd));
  }
}

/// The Fourier transform of each row. cdiv(rows, ROWS) programs.
template <int ROWS, int POINTS>
void fourier(const tg::complex<float>* in, tg::complex<float>* out, int rows) {
  using namespace tg;
  auto row = column(program_id(0) * ROWS + arange<0, ROWS>());
  auto i = row * POINTS + arange<0, POINTS>();
  store(out + i, butterflies<POINTS, 1>(expand_dims<2>(load(in + i, row < rows))), row < rows);
}
TG_KERNEL(Fourier, fourier, ROWS = 4, POINTS = 256);

}  // namespace simulation
