// Loads, stores and fetches at random addresses, against plain arrays. A wrong proof of alignment or adjacency shows as
// a wrong lane, or stops the simulator. TEGULA_TEST_KERNELS and TEGULA_TEST_SEED choose more and other kernels.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <tegula/tegula.hpp>

#include "generator/indices.hpp"
#include "support/devices.hpp"
#include "text.hpp"

namespace tegula::test {
namespace {

constexpr std::int64_t kReach = 1 << 15;  // elements on either side of the pointer
constexpr int kRounds = 2;
constexpr int kFill = 77;

enum class Use { kLoad, kStore, kFetch };

struct RandomAccess {
  Use use;
  int rows, columns;  // A vector has 0 rows.
  IndexText offset, mask, step;

  [[nodiscard]] int lanes() const { return std::max(rows, 1) * columns; }

  /// f(the lane's position, its offset) for each live lane.
  void each_live(const std::function<void(int, std::int64_t)>& f) const {
    for (int k = 0; k < kRounds * lanes(); ++k) {
      const LanePlace place{k % lanes() / columns, k % columns, k / lanes()};
      if (mask.at(place) != 0) f(k, offset.at(place) + (use == Use::kLoad ? place.round * step.at({0, 0, 0}) : 0));
    }
  }

  // A store writes a function of the address, so lanes that share one agree.
  [[nodiscard]] std::string body() const {
    const std::string places = rows != 0 ? text("column(i) * ", columns, " + j") : "j";
    const std::string result = text("store(out + round * ", lanes(), " + ", places, ", ");
    const std::string loop = text("  for (int round = 0; round < rounds; ++round) ");
    const std::string indices =
        text("  auto i = arange<0, ", std::max(rows, 1), ">();\n  auto j = arange<0, ", columns, ">();\n");
    if (use == Use::kStore)
      return text(indices, loop, "store(out + ", kReach, " + ", offset.text, ", ", offset.text, " & 63, ", mask.text,
                  ");\n");
    if (use == Use::kLoad) {
      return text(indices, "  const int by = [&](int round) { return ", step.text, "; }(0);\n", loop, "{\n    ", result,
                  "load(in + ", offset.text, ", ", mask.text, ", ", kFill, "));\n    in += by;\n  }\n");
    }
    return text(indices, "  int round = 0;\n  for (auto x : pipeline<2>(rounds, [&](int round) { return fetch(in + ",
                offset.text, ", ", mask.text, "); })) {\n    ", result, "x);\n    ++round;\n  }\n");
  }
};

RandomAccess random_access(Random& random, const GivenNumbers& numbers) {
  constexpr int kShapes[][2] = {{0, 64},  {0, 1024}, {0, 600}, {0, 2048}, {16, 64},
                                {32, 32}, {64, 16},  {24, 40}, {8, 128},  {64, 48}};
  IndexWriter writer(random, numbers);
  for (;;) {
    const auto [rows, columns] = kShapes[random.integer(0, std::size(kShapes) - 1)];
    const auto use = static_cast<Use>(random.integer(0, 4) % 3);
    RandomAccess access{use, rows, columns, writer.offset(rows != 0), writer.mask(rows != 0), writer.number()};
    bool inside = true;
    int live = 0;
    access.each_live([&](int /*position*/, std::int64_t offset) {
      inside = inside && std::abs(offset) < kReach;
      ++live;
    });
    if (inside && live > 0) return access;
  }
}

template <class T>
std::vector<T> expected_of(const RandomAccess& access, const std::vector<T>& in) {
  std::vector<T> out(2 * kReach, 99);
  if (access.use != Use::kStore)
    std::fill_n(out.begin(), kRounds * access.lanes(), access.use == Use::kLoad ? kFill : 0);
  access.each_live([&](int position, std::int64_t offset) {
    if (access.use == Use::kStore) out[kReach + offset] = static_cast<T>(offset & 63);
    if (access.use != Use::kStore) out[position] = in[kReach + offset];
  });
  return out;
}

// Program k makes access k. Gives how many of the kernel's sites the plan found to be wide with no test.
template <class T>
int verify_random_accesses(std::uint64_t seed, int count) {
  Random random(seed);
  const GivenNumbers numbers(random);
  std::string parameters = "const T* in, T* out, const int* table, Members given, int rounds";
  std::string names = "table, given, rounds";
  for (std::size_t k = 0; k < numbers.arguments.size(); ++k) {
    parameters += text(", int a", k);
    names += text(", a", k);
  }
  std::vector<RandomAccess> accesses;
  std::string source = text(kKernelHeading, "using T = ", element_type_of<T>,
                            ";\nstruct Members { int member[4]; };\n#if TG_GPU\n#define PART inline\n#else\n#define "
                            "PART __attribute__((noinline))\n#endif\n");
  std::string calls;
  for (int k = 0; k < count; ++k) {
    source += text("PART void part", k, "(", parameters, ") {\n",
                   accesses.emplace_back(random_access(random, numbers)).body(), "}\n");
    calls += text("  if (program_id(0) == ", k, ") part", k, "(in + ", kReach, ", out + ", 2 * kReach * k, ", ", names,
                  ");\n");
  }
  const Options options{.warps = 1 << random.integer(0, 3),
                        .vector = random.integer(0, 3) == 0 ? 4 << random.integer(0, 2) : 0};
  const DynamicKernel kernel(Source::string(text(source, "void batch(", parameters, ") {\n", calls, "}\n")), "batch",
                             {}, options);

  const std::vector<T> in = random_values<T>(2 * kReach, seed);
  int proved = 0;
  for (const Device device : every_device()) {
    const Stream stream(device);
    const auto inputs = stream.upload(in);
    const auto outputs = stream.upload(std::vector<T>(2 * kReach * count, 99));
    const auto table = stream.upload(numbers.table);
    std::vector<Argument> arguments = {inputs, outputs, table, Argument::bytes_of(numbers.members), kRounds};
    arguments.insert(arguments.end(), numbers.arguments.begin(), numbers.arguments.end());
    kernel.launch(stream, count, arguments);
    const std::vector<T> found = stream.download(outputs);
    for (int k = 0; k < count; ++k) {
      const std::vector<T> expected = expected_of(accesses[k], in);
      CHECK_MESSAGE(std::equal(expected.begin(), expected.end(), found.begin() + 2 * kReach * k),
                    text(device.name(), ", seed ", static_cast<long>(seed), ", ", element_type_of<T>, ", ",
                         options.warps, " warps, vector ", options.vector, "\n", accesses[k].body()));
    }
    const Plan plan = kernel.compile(device, arguments).plan;
    proved += static_cast<int>(std::ranges::count_if(
        plan.accesses, [](const AccessPlan& access) { return access.width > 1 && access.tests == 0; }));
  }
  return proved;
}

TEST_CASE("accesses with strides, gathers, remainders and ragged masks agree with plain arrays") {
  constexpr int kPerBatch = 10;
  const char* const kernels = std::getenv("TEGULA_TEST_KERNELS");
  const char* const seed = std::getenv("TEGULA_TEST_SEED");
  int proved = 0;
  for (int batch = 0; batch * kPerBatch < (kernels != nullptr ? std::atoi(kernels) : 60); ++batch) {
    constexpr std::array kTypes = {verify_random_accesses<std::int16_t>, verify_random_accesses<std::int32_t>,
                                   verify_random_accesses<std::uint8_t>, verify_random_accesses<std::int64_t>};
    proved += kTypes[batch % kTypes.size()]((seed != nullptr ? std::atoi(seed) * 100000 : 0) + batch, kPerBatch);
  }
  if (has_nvrtc() &&
      std::ranges::any_of(every_device(), [](Device device) { return device.properties().architecture != 0; }))
    CHECK(proved > 0);
}

}  // namespace
}  // namespace tegula::test
