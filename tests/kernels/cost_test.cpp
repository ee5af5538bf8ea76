// The cost model's schedules, on cards that are only described.
#include <array>
#include <random>

#include "attention/tiles.hpp"
#include "kernels/arrays.hpp"
#include "linear/linear_costs.hpp"
#include "matrix/matmul_tiles.hpp"

namespace tegula::test {
namespace {

namespace model = detail::untyped;

DeviceProperties card_of(int architecture, int multiprocessors, std::size_t shared_kib) {
  return {.name = "described",
          .architecture = architecture,
          .multiprocessors = multiprocessors,
          .threads_per_multiprocessor = 1536,
          .programs_per_multiprocessor = 16,
          .registers_per_multiprocessor = 65536,
          .shared_bytes_per_multiprocessor = (shared_kib + 1) << 10,
          .shared_bytes_per_program = shared_kib << 10};
}

// The library remembers its choices by the address of a device's properties.
const DeviceProperties kDescribedCards[] = {card_of(90, 132, 227), card_of(90, 16, 227), card_of(80, 108, 163),
                                            card_of(86, 84, 99), card_of(120, 170, 99)};

/// What `kernels::Split` needs of a schedule.
bool covers_each_step_once(const model::Schedule& s, std::int64_t tiles, std::int64_t steps) {
  if (s.split_tiles == 0) return s.programs >= 1 && s.programs <= tiles;
  const std::int64_t before_last = s.head + std::int64_t{s.parts - 2} * s.tail;
  return s.split_tiles == tiles % s.programs && s.split_tiles <= detail::kKeptCounters && s.parts >= 2 && s.head >= 1 &&
         before_last < steps && before_last + s.tail >= steps;
}

TEST_CASE("every product gets a tile that fits the card, and a schedule that covers it") {
  using enum ElementType;
  std::mt19937 source(7);
  const auto size = [&](int bits) { return 1 + static_cast<std::int64_t>(source() % (1U << source() % (bits + 1))); };
  int split = 0, wrong = 0;
  for (const DeviceProperties& card : kDescribedCards) {
    for (int draw = 0; draw < 3000; ++draw) {
      const ElementType element = std::array{BF16, F8E4M3, I8, F32, F64, I32}[source() % 6];
      const auto mostly = [&] { return source() % 4 != 0; };
      const model::ProductShape shape{size(4),   size(14), size(14), size(16), element, F32,
                                      !mostly(), mostly(), mostly(), mostly(), mostly()};
      const MatmulOptions asked{.tf32 = draw % 2 == 0, .splits = draw % 7 == 0 ? 3 : 0};
      const model::Schedule s = model::choose_tiles(card, shape, asked);
      const model::TileChoice& tile = s.choice;
      REQUIRE(tile.rows > 0);
      const std::int64_t tiles = shape.batch * cdiv(shape.m, tile.rows) * cdiv(shape.n, tile.columns);
      const std::size_t ring = size_of(element) * (tile.rows + tile.columns) * tile.depth * tile.stages;
      split += static_cast<int>(s.split_tiles != 0);
      wrong += static_cast<int>(!covers_each_step_once(s, tiles, cdiv(shape.k, tile.depth)) ||
                                ring >= card.shared_bytes_per_program ||
                                (!shape.takes_split && s.split_tiles + tile.swapped != 0));
    }
  }
  CHECK(wrong == 0);
  CHECK(split > 1000);
}

TEST_CASE("every linear layer gets a tile that fits the card, and that its scales and options allow") {
  using enum ElementType;
  std::mt19937 source(8);
  const auto size = [&](int bits) { return 1 + static_cast<std::int64_t>(source() % (1U << source() % (bits + 1))); };
  const auto coin = [&] { return source() % 2 == 0; };
  int split = 0, wrong = 0;
  for (const DeviceProperties& card : kDescribedCards) {
    for (int draw = 0; draw < 3000; ++draw) {
      const ElementType x = std::array{BF16, F8E4M3, F32}[source() % 3];
      const ElementType w = x == F8E4M3 ? x : std::array{x, F8E4M3, U32}[source() % 3];
      const std::int64_t group = w == U32 ? 8 * size(5) : w == F8E4M3 && coin() ? 128 : 0;
      const model::LinearShape shape{size(13), size(17), size(16) - 1, x, w, 0, group, coin(), coin()};
      const bool is_invariant = draw % 5 == 0;
      const model::TileChoice tile = model::cheapest_linear_tile(card, shape, is_invariant);
      REQUIRE(tile.rows > 0);
      const int parts = std::max(1, tile.splits) * std::max(1, tile.cluster);
      const std::int64_t tiles = cdiv(shape.tokens, tile.rows) * cdiv(shape.features, tile.columns);
      const std::size_t stage =
          size_of(x) * tile.rows * tile.depth + shape.halves() * tile.columns * shape.weight_bytes(tile.depth);
      const int deepest_with_blocks = tile.programs != 0 && !shape.gated ? 256 : 128;
      split += static_cast<int>(parts > 1);
      wrong += static_cast<int>(tile.stages * stage >= card.shared_bytes_per_program ||
                                (parts > 1 && (is_invariant || tile.programs != 0 || tiles > detail::kKeptCounters)) ||
                                (tile.cluster > 1 && card.architecture != 90) ||
                                (shape.has_blocks() && (tile.depth > deepest_with_blocks || tile.columns > 128)));
    }
  }
  CHECK(wrong == 0);
  CHECK(split > 1000);
}

TEST_CASE("a caller's tile gets a schedule, whatever it leaves open") {
  const model::ProductShape shape{.m = 700, .n = 900, .k = 5000};
  for (const DeviceProperties& card : kDescribedCards) {
    for (const int warps : {0, 1, 4, 32}) {
      for (const int stages : {0, 1, 32}) {
        const model::Schedule s = model::choose_tiles(
            card, shape, {.rows = 64, .columns = 32, .depth = 16, .stages = stages, .warps = warps});
        CHECK(s.choice.warps == warps);
        CHECK(covers_each_step_once(s, cdiv(shape.m, 64) * cdiv(shape.n, 32), cdiv(shape.k, 16)));
      }
    }
  }
}

TEST_CASE("the model splits only a last wave that leaves multiprocessors idle") {
  const model::Card card(kDescribedCards[0]);
  const auto schedule = [&](std::int64_t tiles, std::int64_t steps) {
    return model::schedule_for(card, model::matrix_tile(128, 128, 64, 6, 8),
                               {.tiles = tiles,
                                .steps = steps,
                                .step_cycles = 600,
                                .part_bytes = 1 << 16,
                                .has_tails = true,
                                .shared_bytes = 200 << 10});
  };
  CHECK(schedule(264, 500).split_tiles == 0);
  CHECK(schedule(33, 2).split_tiles == 0);
  CHECK(schedule(33, 500).parts == 4);
  const model::Schedule tails = schedule(132 + 88, 500);  // 44 programs take two tails each
  CHECK(tails.split_tiles == 88);
  CHECK(tails.head > 2 * tails.tail);
  CHECK(tails.head < 3 * tails.tail);
}

TEST_CASE("long attention takes the tall tile only for heads that are over 64") {
  for (const bool causal : {false, true}) {
    for (const int size : {64, 128}) {
      const model::AttentionShape shape{.sequences = 4,
                                        .shared_heads = 32,
                                        .group = 1,
                                        .queries = 4096,
                                        .keys = 4096,
                                        .size = size,
                                        .hopper = true,
                                        .causal = causal};
      const model::AttentionTiles tiles = model::attention_tiles(kDescribedCards[0], shape, {});
      CHECK(tiles.queries == size);
      CHECK(tiles.keys == 128);
      CHECK(tiles.stages == (size == 64 ? 2 : 0));
    }
  }
}

TEST_CASE("a tile that does not fit the card is never the cheapest") {
  const model::Card card(kDescribedCards[3]);
  model::Cheapest best;
  best.consider(card, model::matrix_tile(256, 128, 64, 3, 8),
                {.tiles = 84, .step_cycles = 1, .shared_bytes = 144 << 10});
  best.consider(card, model::matrix_tile(256, 256, 8, 2, 16), {.tiles = 84, .step_cycles = 1, .registers = 200});
  best.consider(card, model::matrix_tile(64, 64, 64, 3, 4), {.tiles = 84, .step_cycles = 9, .shared_bytes = 48 << 10});
  CHECK(best.choice.rows == 64);
  CHECK(best.resident == 2);
}

}  // namespace
}  // namespace tegula::test
