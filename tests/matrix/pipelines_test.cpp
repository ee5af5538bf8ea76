#include "pipelines.tg.hpp"

#include <array>
#include <numeric>

#include "reference.hpp"
#include "runtime/child.hpp"
#include "runtime/errors.hpp"

namespace tegula::test {
namespace {

using Place = std::array<std::int64_t, 3>;

/// Each is tile (0, 0, 0) to arithmetic that wraps at 32 or 64 bits, or is just outside.
std::vector<Place> places_outside() {
  std::vector<Place> places;
  for (int axis = 0; axis < 3; ++axis) {
    for (const std::int64_t index : {-1L, 2L, 1L << 26, 1L << 27, 1L << 28, -(1L << 28), 1L << 31, 1L << 32, 1L << 58,
                                     1L << 59, 1L << 60, -(1L << 60), INT64_MIN, INT64_MAX}) {
      places.emplace_back()[axis] = index;
    }
  }
  return places;
}

TEST_CASE("a tile far outside its tensor reads as zeros") {
  on_every_architecture([](const Stream& stream) {
    const auto memory = stream.upload(std::vector<float>(4 * 2048, 1)), sums = stream.alloc<float>(4);
    const auto read = [&](const Place& at) {
      pipelines::ReadTile<>()(stream, 1, Tensor(memory.subspan(2048, 4096), {2, 32, 64}), sums, at[0], at[1], at[2]);
      return stream.download(sums);
    };
    CHECK(read({1, 1, 1}) == std::vector<float>(4, 512));
    for (const Place& at : places_outside()) {
      CHECK_MESSAGE(read(at) == std::vector<float>(4), at[0], ", ", at[1], ", ", at[2]);
    }
  });
}

TEST_CASE("a tile far outside its tensor is not written") {
  on_every_architecture([](const Stream& stream) {
    std::vector<float> wanted(4 * 8192);
    const auto memory = stream.upload(wanted);
    const Tensor x(memory.subspan(8192, 16384), {2, 128, 64});
    for (const Place& at : places_outside()) pipelines::WriteTile<>()(stream, 1, x, at[0], at[1], at[2]);
    pipelines::WriteTile<>()(stream, 1, x, 1, 1, 1);
    for (int row = 64; row < 128; ++row) std::fill_n(&wanted[16384 + row * 64 + 32], 32, 7);
    CHECK(stream.download(memory) == wanted);
  });
}

TEST_CASE("counts of steps and of tiles do not wrap") {
  on_every_device([](const Stream& stream) {
    const auto x = stream.upload(std::vector<float>(512));
    const auto count = stream.alloc<int>(1);
    for (const std::int64_t steps : {3L, (1L << 32) + 1, 1L << 31, 1 - (1L << 32)}) {
      pipelines::CountSteps<>()(stream, 1, Tensor(x, {16, 32}), count, steps);
      CHECK(stream.download(count)[0] == std::clamp(steps, 0L, 5L));
    }
    const auto place = stream.alloc<std::int64_t>(2);
    const pipelines::LastOfTheFirstTiles<> walk;
    walk(stream, 1, Tensor(x, {2, 1 << 24}, {0, 0}), place);
    CHECK(stream.download(place) == std::vector<std::int64_t>{0, 2});
    CHECK_ERROR(InvalidArgument, "Use larger tiles", walk(stream, 1, Tensor(x, {2048, 1 << 24}, {0, 0}), place));
  });
}

TEST_CASE("fragments that are read a step early serve only the same product of that step") {
  const std::vector<int> ways = {1, 1, 1, 0, 1, 2, 2, 1, 3, 3,  1, 4, 4, 1, 17, 1,
                                 1, 9, 1, 8, 1, 0, 0, 2, 2, 15, 4, 5, 5, 6, 2,  1};
  const std::vector<f16> x = random_values<f16>(8 * 2048, 5);
  Doubles wanted;
  for (int round = 0; round < 4; ++round) {
    Doubles sums(1024);
    for (int k = 0; k < 8; ++k) {
      const int way = ways[8 * round + k];
      const auto a = [&](auto i, auto j) { return static_cast<double>(x[k * 2048 + i * 32 + j]); };
      const auto b = [&](auto i, auto j) { return a(32 + i, j); };
      const std::array products{product(32, 32, 32, a, b), product(32, 32, 32, b, a),
                                product(32, 32, 32, a, [&](auto i, auto j) { return b(j, i); }),
                                product(32, 32, 32, a, a)};
      for (int bit = 0; bit < 4; ++bit) {
        if ((way >> bit & 1) != 0) std::ranges::transform(sums, products[bit], sums.begin(), std::plus());
      }
      if ((way & 16) != 0) break;
    }
    wanted.insert(wanted.end(), sums.begin(), sums.end());
  }
  on_every_device([&](const Stream& stream) {
    const Guarded<float> sums(stream, wanted.size());
    const auto tiles = stream.upload(x);
    const auto choices = stream.upload(ways);
    pipelines::ChangingProducts<>({}, {.warps = 2, .portable = true})(stream, 1, tiles, choices, sums);
    check_close(sums, wanted, 10);
  });
}

/// Every lane of tile k is k + 1.
std::vector<float> numbered_tiles(int count, int lanes) {
  std::vector<float> x;
  for (int k = 0; k < count; ++k) x.insert(x.end(), lanes, static_cast<float>(k + 1));
  return x;
}

TEST_CASE("pipelines that follow one another fit where their sum would not") {
  on_every_architecture([](const Stream& stream) {
    const auto x = stream.upload(numbered_tiles(6, 8192)), sums = stream.alloc<float>(5);
    pipelines::OneAfterAnother<>()(stream, 1, Tensor(x, {6 * 128, 64}), x, sums, 3);
    CHECK(stream.download(sums) == std::vector<float>{10 * 8192, 21 * 8192, 10 * 8192, 21 * 8192, 21 * 8192});
  });
}

TEST_CASE("pipelines that overlap keep their own tiles, and a second loop starts again") {
  on_every_architecture([](const Stream& stream) {
    const auto memory = stream.upload(numbered_tiles(5, 4096)), sums = stream.alloc<float>(5);
    const Tensor x(memory, {5 * 64, 64});
    pipelines::BothBegun<>()(stream, 1, x, sums);
    CHECK(stream.download(sums) == std::vector<float>{4096, 2 * 4096, 3 * 4096, 4 * 4096, 5 * 4096});
    for (const int outer : {2, 3}) {
      pipelines::Nested<>({outer})(stream, 1, x, sums, 1);
      CHECK(stream.download(sums.subspan(0, 2)) == std::vector<float>{(3 + 15 + 10) * 4096, 2 * (3 + 15 + 10) * 4096});
    }
  });
}

TEST_CASE("a GPU's pipelines share memory only if they never overlap") {
  if (!has_nvrtc()) return;
  for (const char* architecture : {"sm_80", "sm_90"}) {
    CAPTURE(architecture);
    // Less the KiB or two of signals and of the arena.
    const auto tiles_of = [&](std::size_t kib, const DynamicKernel& kernel) {
      return kernel.compile(architecture).dynamic_shared_bytes / (kib << 10);
    };
    CHECK(tiles_of(32, pipelines::OneAfterAnother<>()) == 4);
    CHECK(tiles_of(16, pipelines::Nested<>({2})) == 2 + 4);
    CHECK(tiles_of(16, pipelines::Nested<>({3})) >= 3 + 4);
    CHECK(tiles_of(16, pipelines::BothBegun<>()) == 2 + 3);
  }
}

/// `step` is the body of a loop over square tiles `x`, which adds to `sums`.
DynamicKernel with_step(const std::string& step, const Options& options = {}) {
  return {Source::string(R"(
    #include <tegula/dsl.hpp>
    using namespace tg;
    void kernel(Tiled<const f16, 64, 64> a, float* out) {
      auto sums = accumulator<64, 64>();
      for (auto x : pipeline<2>(tile_count<0>(a), [&](int k) { return fetch(a, k, 0); })) {)" +
                         step + R"(}
      store(out + column(arange<0, 64>()) * 64 + arange<0, 64>(), sums);
    })"),
          "kernel",
          {},
          options};
}

TEST_CASE("a slot is fenced for the copy engine only if the threads have read it") {
  if (!has_nvrtc()) return;
  const auto fences_in_the_loop = [](const DynamicKernel& kernel) {
    const std::string ptx = kernel.compile("sm_90").ptx;
    return ptx.find("fence.proxy.async", ptx.find("mbarrier.try_wait")) != std::string::npos;
  };
  CHECK(!fences_in_the_loop(with_step("sums = dot(x, x, sums);")));
  CHECK(fences_in_the_loop(with_step("sums = dot(x, x, sums);", {.warps = 2})));
  CHECK(fences_in_the_loop(with_step("sums += x;")));
}

CHILD_CASE("a step on the simulator") {
  const Stream stream(simulator());
  const auto a = stream.upload(std::vector<f16>(4 * 4096, 1));
  const auto out = stream.alloc<float>(4096);
  with_step(detail::environment("STEP")).launch(stream, 1, {Tensor(a, {256, 64}), out});
  CHECK(stream.download(out) == std::vector<float>(4096, 256));
}

TEST_CASE("the simulator stops at a missing proxy fence, and at a write to an operand in use") {
  const auto stops = [](const std::string& step, const std::string& message) {
    const detail::Outcome outcome = start_child("a step on the simulator", {"STEP=" + step});
    CHECK_MESSAGE((outcome.failed && has(outcome.output, message)), outcome.output);
  };
  const std::string overwrite = "detail::write_shared(x.shared_address, zeros<f16, 64, 64>());";
  run_child("a step on the simulator", {"STEP=sums = dot(x, x, sums, [&] { sums += 0 * x; });"});
  stops("sums += 64 * x; x.ring->was_read = false;", "read has no fence.proxy.async");
  stops(overwrite + "detail::barrier(); sums = dot(x, x, sums);", "write has no fence.proxy.async");
  stops("sums = dot(x, x, sums, [&] { detail::barrier(); " + overwrite + " });", "an operand of wgmma is written");
}

}  // namespace
}  // namespace tegula::test
