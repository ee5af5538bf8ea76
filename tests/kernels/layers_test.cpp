#include <numeric>

#include "kernels/arrays.hpp"

namespace tegula::test {
namespace {

TEST_CASE("dropout keeps its share, by seed and index alone") {
  constexpr int kCount = 40003;
  const auto x = random_values<float>(kCount, 1, 1, 2);
  std::vector<std::vector<float>> results;
  on_every_device([&](const Stream& stream) {
    const auto dropped = [&](double probability, std::uint64_t seed, int skew = 0) {
      const Guarded data(stream, x, skew);
      dropout(stream, data, data, kCount, probability, seed);
      return data.read();
    };
    results.push_back(dropped(0.75, 7));
    results.push_back(dropped(0.75, 7, 1));
    CHECK(dropped(0.75, 7 + (1ULL << 40)) != results.back());
    CHECK(dropped(0, 7) == x);
    CHECK(dropped(1, 7) == std::vector(kCount, 0.0F));
    CHECK_ERROR(InvalidArgument, "between 0 and 1", dropped(std::nan(""), 7));
    // Philox 4x32-10 of a zero counter and key is 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
    const auto known = dropped(0.7, 0);
    CHECK((known[0] == 0 && known[1] != 0 && known[2] != 0 && known[3] == 0));
  });
  for (const auto& result : results) CHECK(result == results.front());
  int kept = 0, kept_with_next = 0, wrong = 0;
  for (int i = 0; i + 1 < kCount; ++i) {
    const float value = results.front()[i];
    kept += value != 0;
    kept_with_next += value != 0 && results.front()[i + 1] != 0;
    wrong += value != 0 && value != 4 * x[i];
  }
  CHECK(wrong == 0);
  CHECK(std::abs(kept - kCount / 4) < 400);
  CHECK(std::abs(kept_with_next - kCount / 16) < 250);
}

template <class T>
void check_rope(const Stream& stream, RopePairs pairing, int heads, int size, const Tiling& tiling = {}) {
  CAPTURE(size);
  constexpr int kTokens = 5;
  const int pairs = size / 2;
  const auto x = random_values<T>(kTokens * heads * size, 1);
  std::vector<float> cosines, sines;
  for (const float angle : random_values<float>(kTokens * pairs, 2, -3, 3)) {
    cosines.push_back(std::cos(angle));
    sines.push_back(std::sin(angle));
  }
  Doubles expected(x.size());
  for (int head = 0; head < kTokens * heads; ++head) {
    for (int j = 0; j < pairs; ++j) {
      const int u = head * size + (pairing == RopePairs::Adjacent ? 2 * j : j);
      const int v = u + (pairing == RopePairs::Adjacent ? 1 : pairs);
      const double c = cosines[head / heads * pairs + j], s = sines[head / heads * pairs + j];
      expected[u] = x[u] * c - x[v] * s;
      expected[v] = x[u] * s + x[v] * c;
    }
  }
  const Guarded data(stream, x);
  rope(stream, data, Guarded(stream, cosines), Guarded(stream, sines), data, kTokens, heads, size, pairing, tiling);
  check_close(data, expected, 0.1);
}

TEST_CASE("RoPE, in place, with either pairing") {
  on_every_device([](const Stream& stream) {
    for (const RopePairs pairing : {RopePairs::Halves, RopePairs::Adjacent}) {
      check_rope<bf16>(stream, pairing, 0, 128);
      check_rope<bf16>(stream, pairing, 40, 128);
      check_rope<float>(stream, pairing, 3, 82, {.block = 32});
    }
    CHECK_ERROR(InvalidArgument, "`head_size` is 7", check_rope<float>(stream, RopePairs::Halves, 1, 7));
  });
}

/// Five tokens whose q, k and v share a row, as after one projection, and a cache of 3 pages of 5 slots. With
/// `projected`, they come from calls of `linear` by an identity matrix, which each take that many tokens.
template <class Cached>
void check_append(const Stream& stream, int heads, int shared, int size, RopePairs pairing, int projected = 0) {
  CAPTURE(size);
  constexpr int kTokens = 5, kPositions = 9, kPages = 3, kSlots = 5;
  const std::vector positions{8, 0, 3, 9, 2}, slots{7, 14, -1, 15, 0};
  const int pairs = size / 2, row = (heads + 2 * shared) * size;
  const auto x = random_values<bf16>(kTokens * row, 1);
  const auto angles = random_values<float>(kPositions * size, 2);  // Each row has its cosines, then its sines.
  const auto old = random_values<Cached>(2 * kPages * shared * kSlots * size, 3);
  const auto scales = random_values<float>(2 * shared, 4, 0.1, 0.5);
  const Guarded all_scales(stream, scales);
  const bool is_scaled = sizeof(Cached) == 1;
  const AppendOptions options =
      is_scaled ? AppendOptions{pairing, all_scales, all_scales.subspan(shared)} : AppendOptions{pairing};

  Doubles expected = doubles(x), expected_cache = doubles(old);
  for (int t = 0; t < kTokens; ++t) {
    for (int h = 0; h < heads + 2 * shared; ++h) {
      const bool is_value = h >= heads + shared;
      const int first = t * row + h * size, slot = slots[t];
      if (h >= heads && (slot < 0 || slot >= kPages * kSlots)) continue;
      const int cached =
          (((is_value * kPages + slot / kSlots) * shared + (h - heads) % shared) * kSlots + slot % kSlots);
      double* const to = h < heads ? &expected[first] : &expected_cache[cached * size];
      const double scale = h >= heads && is_scaled ? scales[h - heads] : 1;
      for (int j = 0; j < pairs; ++j) {
        const int u = options.pairs == RopePairs::Adjacent ? 2 * j : j;
        const int v = u + (options.pairs == RopePairs::Adjacent ? 1 : pairs);
        const auto angle = [&](int k) { return positions[t] < kPositions ? angles[positions[t] * size + k] : NAN; };
        const double c = is_value ? 1 : angle(j), s = is_value ? 0 : angle(pairs + j);
        to[u] = (x[first + u] * c - x[first + v] * s) / scale;
        to[v] = (x[first + u] * s + x[first + v] * c) / scale;
      }
    }
  }

  const Guarded qkv(stream, x), copy(stream, x);
  const Guarded table(stream, angles);
  const Guarded cache(stream, old);
  const auto part = [&](const Span<bf16>& all, int first, int count) {
    return Tensor(all.subspan(first * size), {kTokens, count, size}, {row, size, 1});
  };
  const Tensor<float> cosines(table, {kPositions, pairs}, {size, 1});
  const Tensor<float> sines(table.subspan(pairs), {kPositions, pairs}, {size, 1});
  const Tensor<Cached> keys(cache, {kPages, shared, kSlots, size}),
      values(cache.subspan(old.size() / 2), keys.extents());
  const auto append = [&](const Tensor<bf16>& k, const Tensor<Cached>& value_cache) {
    rope_and_append(stream, part(qkv, 0, heads), k, part(qkv, heads + shared, shared), cosines, sines,
                    stream.upload(positions), stream.upload(slots), keys, value_cache, options);
  };
  std::vector<bf16> identity(projected != 0 ? row * row : 0, 0.0F);
  for (std::size_t i = 0; i < identity.size(); i += row + 1) identity[i] = 1.0F;
  const auto project = [&](int first, int tokens, int columns) {
    const Guarded w(stream, identity);
    const Guarded all_positions(stream, positions), all_slots(stream, slots);
    const RopeAndAppend rope(cosines, sines, all_positions.subspan(first), all_slots.subspan(first), keys, values,
                             options);
    linear(stream, Tensor(copy.subspan(first * row), {tokens, row}), Tensor(w, {columns, row}),
           Tensor(qkv.subspan(first * row), {tokens, columns}), {.rope = rope});
    stream.sync();
  };
  if (projected == 0) {
    append(part(qkv, heads, shared), values);
  } else {
    stream.fill(qkv, bf16(NAN));
    for (int t = 0; t < kTokens; t += projected) project(t, std::min(projected, kTokens - t), row);
    CHECK_ERROR(InvalidArgument, "whole heads of", project(0, 1, row - 2));
    CHECK_ERROR(InvalidArgument, "whole heads of", project(0, 1, size));
  }
  check_close(qkv, expected, 0.1);
  const Doubles stored = doubles(cache.read());
  int wrong = 0;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const double allowed = (sizeof(Cached) == 1 ? 0.063 : 0.004) * (std::abs(expected_cache[i]) + 0.02);
    wrong += !(std::abs(stored[i] - expected_cache[i]) <= allowed);
  }
  CHECK(wrong == 0);

  rope(stream, part(copy, 0, heads), cosines, sines, stream.upload(positions), part(copy, 0, heads), options.pairs);
  check_close(copy, expected, 0.1);

  CHECK_ERROR(InvalidArgument, "`k` and `q` overlap", append(part(qkv, 0, shared), values));
  CHECK_ERROR(InvalidArgument, "the other arguments need", append(part(qkv, heads, shared + 1), values));
  CHECK_ERROR(InvalidArgument, "`key_cache` and `value_cache` overlap", append(part(qkv, heads, shared), keys));
}

TEST_CASE("RoPE by positions, with the append to a paged cache") {
  on_every_device([](const Stream& stream) {
    check_append<bf16>(stream, 9, 3, 64, RopePairs::Halves);
    check_append<f8e4m3>(stream, 20, 10, 22, RopePairs::Adjacent);
  });
}

TEST_CASE("RoPE and the append as an option of linear") {
  on_every_device([](const Stream& stream) { check_append<bf16>(stream, 2, 2, 32, RopePairs::Halves, 2); });
  for (const Device device : gpu_if_any()) check_append<bf16>(Stream(device), 9, 3, 64, RopePairs::Adjacent, 1);
  const Stream cpu(Device::cpu());
  check_append<bf16>(cpu, 3, 1, 16, RopePairs::Adjacent, 1);
  check_append<f8e4m3>(cpu, 20, 10, 22, RopePairs::Adjacent, 5);  // The epilogue cannot do this one.
}

TEST_CASE("embedding, and SwiGLU of halves, on strided rows") {
  on_every_device([](const Stream& stream) {
    constexpr int kRows = 6, kColumns = 1030, kStride = 1043, kHalf = kColumns / 2;
    const auto x = random_values<f16>(kRows * kStride, 1, -4, 4);
    const Guarded memory(stream, x);
    const Tensor<f16> table(memory, {kRows, kColumns}, {kStride, 1});

    const std::vector indices{5, -1, 0, 6, 5};
    const Guarded<f16> rows(stream, indices.size() * (kColumns + 2));
    Doubles expected(rows.size(), NAN);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      for (int j = 0; j < kColumns && indices[i] < kRows; ++j) {
        expected[i * (kColumns + 2) + j] = indices[i] < 0 ? 0.0 : +x[indices[i] * kStride + j];
      }
    }
    embedding(stream, table, stream.upload(indices), Tensor<f16>(rows, {5, kColumns}, {kColumns + 2, 1}));
    check_close(rows, expected);
    CHECK_ERROR(InvalidArgument, "as long",
                embedding(stream, table, stream.upload(indices), Tensor<f16>(rows, {5, 9})));

    expected = doubles(x);
    for (int i = 0; i < kRows * kStride; ++i) {
      if (i % kStride < kHalf) expected[i] *= expected[i + kHalf] / (1 + std::exp(-expected[i]));
    }
    swiglu(stream, table, Tensor<f16>(memory, {kRows, kHalf}, {kStride, 1}));
    check_close(memory, expected, 0.01);
    CHECK_ERROR(InvalidArgument, "twice as long", swiglu(stream, table, Tensor<f16>(rows, {kRows, kHalf - 1})));
  });
}

/// Row 0 is all NaN and row 1 all minus infinity. bf16 has few values, so the others have ties.
void check_routing(const Stream& stream, int experts, int k, const Tiling& tiling = {}) {
  CAPTURE(experts);
  constexpr int kTokens = 13;
  auto logits = random_values<bf16>(kTokens * experts, 1, 2, 4);
  std::fill_n(logits.begin(), experts, std::nanf(""));
  std::fill_n(logits.begin() + experts, experts, -infinity<float>);
  Doubles expected_chosen, expected_weights;
  for (int i = 0; i < kTokens; ++i) {
    const bf16* const row = &logits[i * experts];
    std::vector<int> order(experts);
    std::iota(order.begin(), order.end(), 0);
    if (i > 0) std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return row[a] > row[b]; });
    order.resize(k);
    double total = 0;
    for (const int expert : order) total += std::exp(1.0 * row[expert]);
    for (const int expert : order) {
      expected_chosen.push_back(expert);
      expected_weights.push_back(total == 0 ? 0 : std::exp(1.0 * row[expert]) / total);
    }
  }
  const Guarded<int> chosen(stream, kTokens * k);
  const Guarded<float> weights(stream, kTokens * k);
  route_topk(stream, Guarded(stream, logits), chosen, weights, kTokens, experts, k, tiling);
  check_close(chosen, expected_chosen);
  check_close(weights, expected_weights);
}

TEST_CASE("top-k routing chooses distinct experts, the lowest among equals") {
  on_every_device([](const Stream& stream) {
    check_routing(stream, 8, 0);
    check_routing(stream, 8, 2);
    check_routing(stream, 160, 6);
    check_routing(stream, 130, 3, {.block = 64, .warps = 1});
    CHECK_ERROR(InvalidArgument, "`k` is 9 with 8 experts", check_routing(stream, 8, 9));
  });
}

TEST_CASE("YOLO's 8400 boxes, on grids of 80, 40 and 20 anchors a side") {
  constexpr int kCount = 8400;
  std::vector<float> anchors(2 * kCount), strides;
  for (const int side : {80, 40, 20}) {
    for (int cell = 0; cell < side * side; ++cell) {
      const int x = cell % side, y = cell / side;
      anchors[strides.size()] = float(x) + 0.5F;
      anchors[kCount + strides.size()] = float(y) + 0.5F;
      strides.push_back(640.0F / float(side));
    }
  }
  on_every_device([&](const Stream& stream) {
    for (const int batch : {0, 3}) {
      const auto boxes = random_values<float>(batch * 4 * kCount, 1, 0, 15);
      Doubles expected(boxes.size());
      for (int k = 0; k < batch * 4 * kCount; ++k) {
        const int a = k % kCount, plane = k / kCount % 4, axis = plane % 2, first = k - plane * kCount;
        const double before = boxes[first + axis * kCount], after = boxes[first + (axis + 2) * kCount];
        expected[k] = strides[a] * (plane < 2 ? anchors[axis * kCount + a] + (after - before) / 2 : before + after);
      }
      const Guarded data(stream, boxes);
      decode_boxes(stream, data, Guarded(stream, anchors), Guarded(stream, strides), data, batch, kCount);
      check_close(data, expected, 32);
    }
  });
}

}  // namespace
}  // namespace tegula::test
