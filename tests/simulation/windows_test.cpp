// Tiles at any offset of a tensor, with each kind of edge.
#include <array>

#include "simulation/written.hpp"

namespace tegula::test {
namespace {

constexpr const char* kEdges[] = {"zero_padded", "clamped", "periodic"};

// Where an index leads along an axis, or -1 for a zero.
std::int64_t resolved(std::int64_t index, std::int64_t extent, int edge) {
  if (edge == 1) return std::clamp<std::int64_t>(index, 0, extent - 1);
  if (edge == 2) return (index % extent + extent) % extent;
  return index >= 0 && index < extent ? index : -1;
}

TEST_CASE("a window is loaded from anywhere, with any edges") {
  constexpr int kRows = 6, kColumns = 40, kLanes = kRows * kColumns;
  constexpr std::array<int, 2> kPairs[] = {{0, 0}, {1, 1}, {2, 2}, {0, 2}, {2, 1}};
  std::string source =
      "void k(Tiled<const float, 6, 40> x, const int64_t* places, float* out) {\n"
      "auto row = load(places + 2 * program_id(0)), first = load(places + 2 * program_id(0) + 1);\n"
      "auto to = out + program_id(0) * 5 * 240 + column(arange<0, 6>()) * 40 + arange<0, 40>();\n";
  for (const auto& [down, across] : kPairs) {
    const std::string edges = down == across ? kEdges[down] : text(kEdges[down], ", ", kEdges[across]);
    source += text("store(to, load(x, {row, first}, ", edges, ")); to += 240;\n");
  }
  const DynamicKernel kernel = written(source + "}");
  std::vector<std::int64_t> places = random_values<std::int64_t>(40, 1, -70, 110);
  places.insert(places.end(), {0, 0, -1, -1, 1, 1, -(1LL << 40), 1LL << 33, (1LL << 32) + 1, -(1LL << 32) - 1});
  on_every_device([&](const Stream& stream) {
    for (const auto& [rows, columns] : {std::pair(33, 101), std::pair(3, 7), std::pair(1, 1), std::pair(8, 48)}) {
      const std::vector<float> values = random_values<float>(std::size_t{1} * rows * columns, 2);
      Doubles expected;
      for (std::size_t at = 0; at < places.size(); at += 2) {
        for (const auto& [down, across] : kPairs) {
          for (int lane = 0; lane < kLanes; ++lane) {
            const std::int64_t i = resolved(places[at] + lane / kColumns, rows, down);
            const std::int64_t j = resolved(places[at + 1] + lane % kColumns, columns, across);
            expected.push_back(i < 0 || j < 0 ? 0 : values[i * columns + j]);
          }
        }
      }
      const Guarded<float> x(stream, values), out(stream, expected.size());
      kernel.launch(stream, places.size() / 2, {Tensor<float>(x, {rows, columns}), Guarded(stream, places), out});
      check_close(out, expected);
    }
  });
}

TEST_CASE("a window whose rows are periodic is still read along its rows") {
  if (!has_nvrtc()) return;
  const Code code = written(R"(void k(Tiled<const double, 2, 4, 32> u, Tiled<double, 2, 4, 32> out) {
    for (auto [z, y, x] : tiles(u)) {
      auto at = [&, k = z * 2, i = y * 4, j = x * 32](int by) { return load(u, {k + by, i, j - by}, clamped, clamped, periodic); };
      store(out, z, y, x, at(0) + at(1));
    }
  })")
                        .compile("sm_90");
  REQUIRE(code.plan.accesses.size() == 2);
  for (const AccessPlan& access : code.plan.accesses) CHECK(access.axis == 0);
}

TEST_CASE("a window is stored only where it is inside") {
  const DynamicKernel kernel = written(R"(void k(float* p, int rows, int columns, int row, int first) {
    store(view<4, 16>(p, {rows, columns}), {row, first}, column(arange<0, 4>()) * 16 + arange<1, 17>());
  })");
  on_every_device([&](const Stream& stream) {
    for (const auto& [row, first] : {std::pair(-1, -3), std::pair(3, 7), std::pair(-9, 3), std::pair(3, 31)}) {
      Doubles expected(95);
      for (int lane = 0; lane < 64; ++lane) {
        const std::int64_t i = resolved(row + lane / 16, 5, 0), j = resolved(first + lane % 16, 19, 0);
        if (i >= 0 && j >= 0) expected[i * 19 + j] = lane + 1;
      }
      const Guarded<float> out(stream, std::vector<float>(95));
      kernel.launch(stream, 1, {out, 5, 19, row, first});
      check_close(out, expected);
    }
  });
}

}  // namespace
}  // namespace tegula::test
