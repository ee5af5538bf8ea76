// Arrays of structs, and functions that loop for each element.
#include "structs.tg.hpp"

#include "simulation/written.hpp"

namespace tegula::test {
namespace {

template <class S>
bool same(const S& a, const S& b) {
  return a.key == b.key && std::ranges::equal(a.rest, b.rest);
}

TEST_CASE_TEMPLATE("structs are loaded, changed and stored", S, structs::Pixel, structs::Point, structs::Body,
                   structs::Particle, structs::Padded) {
  constexpr int kBlock = 512, kCount = 777;
  Random random(sizeof(S));
  std::vector<S> given(kCount);
  for (S& each : given) {
    each.key = random.integer(0, 100);
    for (auto& value : each.rest) value = random.integer(0, 100);
  }
  on_every_device([&](const Stream& stream) {
    for (const std::size_t skew : {0, 1}) {
      const Guarded<S> in(stream, given, skew), out(stream, kCount, skew), flipped(stream, 2 * kBlock);
      const Guarded<double> keys(stream, kCount);
      structs::Rework<S>()(stream, 2, in, out, flipped, keys, kCount);
      const std::vector<S> changed = out.read(), turned = flipped.read();
      const Doubles doubled = keys.read();
      int wrong = 0;
      for (int i = 0; i < kCount; ++i) {
        S expected = given[i];
        expected.key += 1;
        if (i % 3 != 0) expected.rest[0] *= 2;
        wrong += !same(changed[i], expected) || !same(turned[i ^ (kBlock - 1)], given[i]) ||
                 doubled[i] != 2.0 * given[i].key;
      }
      CHECK(wrong == 0);
      CHECK(same(turned[kBlock], S{}));
    }
  });
}

TEST_CASE("a struct is moved 16 bytes at a time, whatever its size") {
  if (!has_nvrtc()) return;
  for (const std::string& ptx :
       {structs::Rework<structs::Point>().ptx("sm_90"), structs::Rework<structs::Particle>().ptx("sm_90")}) {
    CHECK(has(ptx, ".v4.b32") + has(ptx, ".v4.u32") + has(ptx, ".v4.f32") != 0);
  }
}

constexpr const char* kRowSums = R"(void k(const int* starts, const float* values, float* out, int n) {
  auto row = program_id(0) * 200 + arange<0, 200>();
  auto total = [=](int begin, int end) {
    float sum = 0;
    for (int at = begin; at < end; ++at) sum += READ;
    return sum;
  };
  store(out + row, map(total, load(starts + row, row < n), load(starts + row + 1, row < n)), row < n);
})";

DynamicKernel row_sums(const std::string& read, const Options& options = {}) {
  std::string source = kRowSums;
  return written(source.replace(source.find("READ"), 4, read), options);
}

TEST_CASE("a function of each lane reads memory, and loops to its own length") {
  constexpr int kRows = 301;
  std::vector<int> starts = {0};
  for (const int length : random_values<int>(kRows, 1, 0, 40)) starts.push_back(starts.back() + length);
  const std::vector<float> values = random_values<float>(starts.back(), 2);
  Doubles expected(kRows);
  for (int row = 0; row < kRows; ++row) {
    for (int at = starts[row]; at < starts[row + 1]; ++at) expected[row] += values[at];
  }
  on_every_device([&](const Stream& stream) {
    for (const DynamicKernel& kernel : {row_sums("load(values + at)"), row_sums("values[at]"),
                                        row_sums("load(values + at, at < end)", {.check = true})}) {
      const Guarded<float> out(stream, kRows);
      kernel.launch(stream, 2, {Guarded(stream, starts), Guarded(stream, values), out, kRows});
      check_close(out, expected, 10);
    }
    const std::string message = error_of(ErrorKind::Check, [&] {
      row_sums("load(values + at + 1)", {.check = true})
          .launch(stream, 2, {Guarded(stream, starts), Guarded(stream, values), Guarded<float>(stream, kRows), kRows});
    });
    CHECK_MESSAGE(message.starts_with("written.tg.hpp:5: "), message);
    CHECK_MESSAGE(has(message, "`values`"), message);
  });
}

}  // namespace
}  // namespace tegula::test
