// The tiles that are worth compiling for a product, for each kind of instruction. The figures are fitted, with the
// constants of common/cost.cpp, to a Hopper card's times on the shapes of the benchmark `matmul_shapes`.
#pragma once

namespace tegula::detail::untyped {

/// A tile gets as many of its stages as the card has room for. With none, producer warps make the loads.
struct ProductTile {
  int rows, columns, depth_bytes, stages, warps;
  double efficiency;  ///< The share of the instruction's peak that it reaches while its operands arrive in time.
  double latency;     ///< The cycles that a step idles for, with no other program to fill them.
  bool swapped = false;
};

constexpr double kEfficiencyThroughRegisters = 0.95;  // of a left operand that the threads read
constexpr double kSwappedStores = 2;                  // how much longer a transposed tile takes to store

// clang-format off
constexpr ProductTile kGroupTiles[] = {
    {128, 256, 128, 4, 8, 0.915, 100},
    {128, 224, 128, 4, 8, 0.906, 100},
    {128, 192, 128, 5, 8, 0.93, 100},
    {128, 160, 128, 5, 8, 0.928, 100},
    {128, 144, 128, 6, 8, 0.906, 100},
    {128, 128, 128, 6, 8, 0.948, 100},
    {128, 96, 128, 7, 8, 0.836, 100},
    {64, 128, 256, 4, 8, 0.724, 100},
    {64, 96, 256, 5, 4, 0.632, 100},
    {64, 64, 256, 6, 4, 0.592, 100},
    {64, 32, 512, 4, 4, 0.315, 100},
    {16, 64, 512, 5, 4, 0.154, 100},
};
// Their sums are carried in a second accumulator.
constexpr ProductTile kEightBitFloatTiles[] = {
    {128, 128, 256, 3, 8, 0.78, 100},
    {64, 128, 256, 4, 8, 0.62, 100},
    {64, 64, 256, 6, 4, 0.5, 100},
};
// The first is for Hopper alone, since producer warps have not been measured on other cards.
constexpr ProductTile kWarpTiles[] = {
    {128, 256, 128, 0, 8, 0.74, 0},
    {256, 128, 128, 4, 8, 0.7, 0},
    {128, 128, 128, 3, 4, 0.65, 100},
    {128, 64, 64, 4, 4, 0.45, 100},
    {64, 64, 128, 4, 4, 0.36, 100},
    {16, 64, 256, 4, 4, 0.2, 100},
};
constexpr ProductTile kThreadTiles[] = {
    {256, 64, 128, 2, 4, 0.72, 2000},
    {128, 64, 128, 3, 4, 0.66, 500},
    {64, 64, 128, 3, 4, 0.48, 200},
    {16, 64, 256, 4, 4, 0.35, 200},
};
constexpr ProductTile kHopperDoubleTiles[] = {
    {128, 128, 256, 0, 8, 0.9, 0},
    {128, 64, 512, 0, 8, 0.87, 0},
    {32, 32, 128, 3, 2, 0.6, 200},
};
constexpr ProductTile kDoubleTiles[] = {
    {128, 64, 128, 3, 4, 0.8, 200},
    {32, 32, 128, 3, 2, 0.4, 200},
};
constexpr ProductTile kCpuTiles[] = {
    {128, 128, 512, 1, 4, 1.0, 0},
    {32, 64, 256, 1, 4, 0.7, 0},
    {4, 64, 256, 1, 4, 0.3, 0},
};
// clang-format on

}  // namespace tegula::detail::untyped
