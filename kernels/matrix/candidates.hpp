// The tiles that are worth compiling for a product, for each kind of instruction. Most figures are fitted, with the
// constants of common/cost.cpp, to a Hopper card's times on the shapes of the benchmark `matmul_shapes`. Those of
// mma.sync come from one large product, and the rest are estimates.
#pragma once

namespace tegula::detail::untyped {

/// A tile gets as many of its stages as the card has room for. With none, producer warps make the loads.
struct ProductTile {
  int rows, columns, depth_bytes, stages, warps;
  double efficiency;  ///< The share of the instruction's peak that it reaches while its operands arrive in time.
  double latency;     ///< The cycles that a step idles for, with no other program to fill them.
  bool swapped = false;
};

// clang-format off
constexpr ProductTile kGroupTiles[] = {
    {128, 256, 128, 4, 8, 0.900,  100},
    {128, 224, 128, 4, 8, 0.890,  100},
    {128, 192, 128, 5, 8, 0.908,  100},
    {128, 160, 128, 5, 8, 0.907,  100},
    {128, 144, 128, 6, 8, 0.886,  100},
    {128, 128, 128, 6, 8, 0.910,  100},  // Under its fit, since over many waves it has run a fifth behind.
    {128,  96, 128, 7, 8, 0.825,  100},
    {128,  80, 256, 4, 8, 0.650,  100},
    { 64, 128, 256, 4, 8, 0.723,  100},
    { 64,  96, 256, 5, 4, 0.622,  100},
    { 64,  64, 256, 6, 4, 0.585,  100},
    { 64,  32, 512, 4, 4, 0.330,  100},
    {224, 128, 128, 5, 8, 0.884,  100, true},
    {208, 128, 128, 5, 8, 0.896,  100, true},
    {192, 128, 128, 5, 8, 0.890,  100, true},
    {160, 128, 128, 6, 8, 0.911,  100, true},
    {144, 128, 128, 6, 8, 0.898,  100, true},
    { 96, 128, 128, 7, 8, 0.854,  100, true},
    { 80, 128, 256, 4, 8, 0.783,  100, true},
    { 48, 128, 256, 5, 8, 0.738,  100, true},
    { 32, 128, 256, 5, 8, 0.544,  100, true},
    { 80,  64, 256, 6, 4, 0.652,  100, true},
    { 48,  64, 256, 7, 4, 0.516,  100, true},
    { 32,  64, 512, 4, 4, 0.378,  100, true},
    { 24,  64, 512, 4, 4, 0.302,  100, true},
    { 16,  64, 512, 5, 4, 0.250,  100, true},
    {  8,  64, 512, 5, 4, 0.129,  100, true},
    { 16,  64, 512, 5, 4, 0.154,  100},
};
// Their sums are carried in a second accumulator.
constexpr ProductTile kEightBitFloatTiles[] = {
    {128, 128, 256, 3, 8, 0.782,  100},
    {128, 144, 256, 3, 8, 0.714,  100},
    {128,  96, 256, 3, 8, 0.654,  100},
    { 64, 128, 256, 4, 8, 0.687,  100},
    { 96, 128, 256, 3, 8, 0.670,  100, true},
    { 48,  64, 256, 7, 4, 0.430,  100, true},
    { 32,  64, 512, 4, 4, 0.310,  100, true},
    { 16,  64, 512, 5, 4, 0.205,  100, true},
    { 64,  32, 512, 4, 4, 0.307,  100},
    { 64,  64, 256, 6, 4, 0.511,  100},
};
constexpr ProductTile kWarpTiles[] = {
    {128, 256, 128, 4, 8, 0.740,    0},
    {256, 128, 128, 4, 8, 0.735,    0},
    {128, 128, 128, 3, 4, 0.690,  100},
    {128,  64,  64, 4, 4, 0.515,  100},
    { 64,  64, 128, 4, 4, 0.430,  100},
    { 16,  64, 256, 4, 4, 0.200,  100},
};
constexpr ProductTile kThreadTiles[] = {
    {256,  64, 128, 2, 4, 0.671, 6000},
    {128,  64, 128, 3, 4, 0.668, 1000},
    { 64, 128, 128, 3, 4, 0.653, 1000, true},
    { 48, 128, 128, 3, 4, 0.615, 1000, true},
    { 32, 256, 128, 3, 4, 0.642, 1000, true},
    { 32, 128, 128, 3, 4, 0.608,    0, true},
    { 64,  64, 128, 3, 4, 0.457,  500},
    { 16,  64, 256, 4, 4, 0.361,  836},
};
constexpr ProductTile kHopperDoubleTiles[] = {
    {128, 128, 256, 0, 8, 0.897,  100},
    {128,  64, 512, 0, 8, 0.891,  100},
    { 64, 128, 256, 0, 8, 0.862,  100},
    { 32, 128, 256, 0, 8, 0.776,  100},
    { 96, 128, 256, 0, 8, 0.932,  100, true},
    { 48, 128, 256, 0, 8, 0.859,  100, true},
    { 64,  64, 256, 0, 4, 0.706,  600},
    { 32,  32, 128, 3, 2, 0.672,  700},
};
constexpr ProductTile kDoubleTiles[] = {
    {128,  64, 128, 3, 4, 0.800,  200},
    { 32,  32, 128, 3, 2, 0.400,  200},
};
constexpr ProductTile kCpuTiles[] = {
    {128, 128, 512, 1, 4, 1.000,    0},
    { 32,  64, 256, 1, 4, 0.700,    0},
    {  4,  64, 256, 1, 4, 0.300,    0},
};
// clang-format on

}  // namespace tegula::detail::untyped
