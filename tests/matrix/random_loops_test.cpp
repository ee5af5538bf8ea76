// Random loops of loads and products. The CPU, where nothing runs ahead, gives the right sums.
#include <tegula/dynamic_kernel.hpp>

#include "dsl/text.hpp"
#include "reference.hpp"
#include "support/random.hpp"

namespace tegula::test {
namespace {

constexpr int kTiles = 8, kPrograms = 3;

const char* const kLoopHeading = R"(
inline auto tile_of(const f16* p, int64_t tile) {
  return load(p + tile % 8 * 4096 + column(arange<0, 64>()) * 64 + arange<0, 64>());
}
void loops(const f16* a, const f16* b, const int* table, const float* scales, float* out, int n)";
const char* const kLoopStart = R"() {
  const auto i = column(arange<0, 64>());
  const auto j = arange<0, 64>();
  const auto place = out + program_id(0) * 4096 + i * 64 + j;
  auto acc = zeros<float, 64, 64>();
  int turn = program_id(0);
)";

class LoopWriter {
 public:
  LoopWriter(Random& random, bool has_tensor) : random_(random), has_tensor_(has_tensor) {}

  std::string kernel() {
    std::string body = chance(40) ? (has_kept_ = true, "const auto kept = load(a + 4096 + i * 64 + j);\n") : "";
    for (int count = between(1, 2); count > 0; --count) body += loop(1);
    return text(kLoopHeading, has_tensor_ ? ", Tiled<const f16, 64, 64> t" : "", kLoopStart, body,
                "store(place, acc);\n}\n");
  }

 private:
  int between(int low, int high) { return static_cast<int>(random_.integer(low, high)); }
  bool chance(int percent) { return between(0, 99) < percent; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[between(0, std::ssize(choices) - 1)]; }

  std::string from_memory() { return text("load(table + (turn + ", between(0, 40), ") % 64)"); }
  std::string condition() {
    return one_of({text("turn % ", between(3, 7), " == 2"), text(from_memory(), " < 12"),
                   text("max(load(table + (turn + arange<0, 8>()) % 64)) < ", between(50, 60))});
  }

  std::string operand() {
    const std::string tile = one_of({"turn % 8", text(from_memory(), " % 8")});
    const std::string base = text(one_of({"a", "b"}), " + ", tile, " * 4096");
    if (has_tensor_ && chance(50)) return text(one_of({"", "trans"}), "(load(t, ", tile, ", 0))");
    return one_of(
        {text("load(", base, " + i * 64 + j)"), text("load(", base, " + i + j * 64)"),
         text("trans(load(", base, " + i * 64 + j))"), text("tile_of(", one_of({"a", "b"}), ", turn)"),
         text("load(", base, " + i * 64 + j, i < n && j < n - 3, ", between(0, 1), ")"),
         text("load(", base, " + column(load(table + j)) * 64 + j)"),
         text("load(", base, " + i * 64 + (j + 16 * turn) % 48)"), text("load(a + ", from_memory(), " + i * 64 + j)"),
         text("cast<f16>(load(", base, " + i * 64 + j) * 2)"), text("cast<f16>(load(", base, " + i * 64 + j))")});
  }

  std::string product() {
    const std::string left = has_kept_ && chance(40) ? "kept" : operand(), right = operand();
    return one_of({text("acc += dot(", left, ", ", right, ");"), text("acc = dot(", left, ", ", right, ", acc);"),
                   text("acc += dot(", left, ", ", right, ") * load(scales + turn % 8 * 64 + j);"),
                   text("{ auto x = ", left, "; auto y = ", right, "; acc += dot(x, y); acc += dot(y, x) - x; }"),
                   text("{ auto x = tile_of(a, turn); auto y = tile_of(b, turn + 1); acc += dot(x, y); }"),
                   text("{ Tile<f16, 64, 64> x = ", left, "; if (turn % 2 == 0) acc += dot(x, ", right, "); }")});
  }

  std::string loop(int depth) {  // NOLINT(misc-no-recursion): loops nest twice
    const std::string count = one_of({"n / 8", text(from_memory(), " % 9"), text(between(1, 3))});
    std::string body = text("for (int k = 0, count = ", count, "; k < count; ++k) {\n++turn;\n");
    if (chance(30)) body += text("if (", condition(), ") continue;\n");
    body += product() + "\n";
    if (chance(30)) body += text("if (", condition(), ") ", one_of({"break;", "return store(place, acc);"}), "\n");
    if (depth < 2 && chance(30)) body += loop(depth + 1);
    if (chance(20)) body += "if (any(acc > 50)) acc = min(acc, 50.0F);\n";
    return body + "}\n";
  }

  Random& random_;
  bool has_tensor_;
  bool has_kept_ = false;
};

template <class T>
std::vector<T> small_integers(Random& random, int count, int low, int high) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<float>(random.integer(low, high)));
  return values;
}

int loop_setting(const char* name, int usual) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : usual;
}

TEST_CASE("random loops give the same sums when their loads run ahead") {
  int with_rings = 0, on_gpus = 0;
  const int count = loop_setting("TEGULA_TEST_KERNELS", 8);
  for (int number = 0; number < count; ++number) {
    const int seed = 1000 * loop_setting("TEGULA_TEST_SEED", 0) + number;
    Random random(seed);
    const bool has_tensor = number % 4 == 1;
    const std::string source = kKernelHeading + LoopWriter(random, has_tensor).kernel();
    const Options options{.warps = number % 3 == 0 ? 4 : 1 << random.integer(1, 3),
                          .stages = static_cast<int>(random.integer(0, 1) * random.integer(2, 3))};
    const DynamicKernel kernel(Source::string(source), "loops", {}, options);
    const auto a = small_integers<f16>(random, kTiles * 4096, -2, 2),
               b = small_integers<f16>(random, kTiles * 4096, -2, 2);
    const auto table = small_integers<int>(random, 64, 0, 63);
    const auto scales = small_integers<float>(random, kTiles * 64, -2, 2);
    const auto run = [&](Device device) {
      const Stream stream(device);
      const auto x = stream.upload(a), y = stream.upload(b);
      const auto rows = stream.upload(table);
      const auto factors = stream.upload(scales), out = stream.alloc<float>(kPrograms * 4096);
      std::vector<Argument> arguments = {x, y, rows, factors, out, 48};
      const Tensor tensor(y, {kTiles * 64 - 9, 64});
      if (has_tensor) arguments.emplace_back(tensor);
      kernel.launch(stream, kPrograms, arguments);
      with_rings += static_cast<int>(!kernel.compile(device, arguments).plan.rings.empty());
      return stream.download(out);
    };
    const std::vector<float> expected = run(Device::cpu());
    for (const Device device : every_device(number % 4 == 2 ? Simulators::HopperAndAmpere : Simulators::Hopper)) {
      if (device == Device::cpu()) continue;
      ++on_gpus;
      CHECK_MESSAGE(run(device) == expected,
                    text(device.name(), ", seed ", seed, ", ", options.warps, " warps\n", source));
    }
  }
  if (has_nvrtc()) CHECK(2 * with_rings >= on_gpus);
}

}  // namespace
}  // namespace tegula::test
