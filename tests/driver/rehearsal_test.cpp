// Warming and bundling of whole functions, library calls included.
#include <optional>
#include <set>
#include <tegula/kernels.hpp>

#include "base/settings.hpp"
#include "bundle/contents.hpp"
#include "bundle/recording.hpp"
#include "compile/multiprocessor.hpp"
#include "fixture.hpp"
#include "launch/notes.hpp"
#include "launch/specialisation.hpp"
#include "runtime/child.hpp"
#include "runtime/kernels/add.tg.hpp"

namespace tegula::test {
namespace {

std::size_t variants_obtained() { return compile_counts().compiled + compile_counts().cached; }

class Frozen {
 public:
  Frozen() { freeze(); }
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;
  ~Frozen() { freeze(false); }
};

TEST_CASE("a rehearsal runs nothing, and afterwards no shape that it met needs a compiler or the cache") {
  const FakeGpu gpu;
  const Stream stream;
  const auto x = stream.alloc<float>(3000);
  const auto step = [&](const Stream& on, int n) {
    const auto scratch = on.scratch<float>(n);
    on.fill(scratch, 1.0F);
    VectorAdd<float>({.BLOCK = 160})(on, cdiv(n, 160), x, scratch, x, n);
    add_scalar(on, x, 1, x, 16 * cdiv(n, 32));
  };
  const std::size_t before = variants_obtained();
  gpu.driver.calls.clear();
  Warming(stream.device(), [&](const Stream& idle) {
    CHECK(idle.rehearsing());
    for (int n = 1; n <= 3000; ++n) step(idle, n);
    CHECK(variants_obtained() == before);
    CHECK(gpu.count("cuModuleLoadData") + gpu.count("cuMemsetD32Async") == 0);
  }).wait();
  CHECK(gpu.driver.launches.empty());
  const std::size_t warmed = variants_obtained();
  CHECK(warmed >= before + 4);  // For n = 1, a multiple of 16 and any other, and for the library's call.

  const long loads = gpu.count("cuModuleLoadData");
  const Frozen frozen;
  for (const int n : {1, 2, 16, 777, 2048, 3000}) step(stream, n);
  CHECK(!stream.rehearsing());
  CHECK(gpu.driver.launches.size() == 12);
  CHECK(gpu.count("cuModuleLoadData") == loads);
  CHECK(variants_obtained() == warmed);
}

TEST_CASE("a rehearsal prepares the variant for overlapping arguments, if loads run ahead") {
  const FakeGpu gpu;
  const Stream stream;
  const DynamicKernel kernel(Source::file("tests/runtime/fixtures/running_ahead.tg.hpp"), "running_ahead", {},
                             {.stages = 3});
  const auto memory = stream.alloc<float>(1024);
  const auto in_place = [&](const Stream& on) { kernel.launch(on, 1, {memory.as<const f16>(), memory, 5}); };
  Warming(stream.device(), in_place).wait();
  CHECK(gpu.count("cuModuleLoadData") == 2);
  in_place(stream);
  CHECK(gpu.count("cuModuleLoadData") == 2);
}

TEST_CASE("a rehearsal's stream takes every call, and what it makes is refused elsewhere") {
  const FakeGpu gpu;
  const Stream stream;
  const auto real = stream.upload(std::vector{1, 2, 3});
  const Graph real_graph = Graph::capture(stream, [] {});
  Buffer<int> escaped;
  std::optional<Graph> escaped_graph;
  Warming(stream.device(), [&](const Stream& idle) {
    escaped = idle.upload(std::vector{4, 5, 6});
    idle.copy(real, escaped);
    idle.fill(real, 7);
    CHECK(idle.download(real) == std::vector{0, 0, 0});
    CHECK(idle.alloc<char>(std::size_t{1} << 45).size() == std::size_t{1} << 45);
    const auto pinned = idle.alloc_pinned<int>(3);
    pinned.data()[2] = 8;
    idle.wait(stream.record());
    stream.wait(idle.record());
    real_graph.replay(idle);
    escaped_graph = Graph::capture(idle, [&] { CHECK(idle.capturing()); });
    escaped_graph->replay(idle);
    idle.sync();
  }).wait();
  CHECK(stream.download(real) == std::vector{1, 2, 3});
  CHECK_ERROR(InvalidArgument, "made in a rehearsal has no memory", stream.copy(real, escaped));
  CHECK_ERROR(InvalidArgument, "made in a rehearsal has no memory", Stream(Device::cpu()).download(escaped));
  CHECK_ERROR(InvalidArgument, "captured in a rehearsal is empty", escaped_graph->replay(stream));
  CHECK_ERROR(InvalidArgument, "add: `a` holds 3 elements",
              Warming(stream.device(), [&](const Stream& idle) { add(idle, real, real, real, 4); }));
}

// The library picks other kernels for these on the CPU, on Hopper and elsewhere.
void card_dependent_calls(const Stream& stream) {
  const auto x = stream.alloc<float>(16 * 2048), weight = stream.alloc<float>(2048);
  stream.fill(x, 2.0F);
  stream.fill(weight, 3.0F);
  rms_norm(stream, x, weight, x, 16, 2048, 0);
  if (!stream.device().is_cuda() && !stream.rehearsing()) CHECK(stream.download(x).back() == 3);
  if (detail::environment("TEGULA_TEST_EVERY_CARD").empty()) return;
  const auto a = stream.alloc<bf16>(640 * 1024), b = stream.alloc<bf16>(1024 * 1024),
             c = stream.alloc<bf16>(640 * 1024);
  matmul(stream, Tensor(a, {640, 1024}), Tensor(b, {1024, 1024}), Tensor(c, {640, 1024}));
}

struct Card {
  std::string name;
  int architecture, multiprocessors;

  /// Makes the fake driver's next context one of this card.
  void plug_in() const {
    const detail::Multiprocessor& limits = *detail::multiprocessor_of(architecture);
    fake::Control& driver = fake::control();
    driver.name = name;
    driver.architecture = architecture;
    driver.multiprocessors = multiprocessors;
    driver.shared_limit = (limits.shared_kib - 1) << 10;
    driver.warps = limits.warps;
    driver.programs = limits.programs;
  }
};

const Card kCards[] = {{"cpu", 0, 0},
                       {"NVIDIA A10", 86, 72},
                       {"NVIDIA GeForce RTX 3060", 86, 28},
                       {"NVIDIA L4", 89, 58},
                       {"NVIDIA H100 80GB HBM3", 90, 132},
                       {"NVIDIA H100 PCIe", 90, 114}};

CHILD_CASE("calls the library") {
  const Card& card = kCards[std::stoi(detail::environment("CARD"))];
  if (card.architecture == 0) return card_dependent_calls(Stream(Device::cpu()));
  card.plug_in();
  card_dependent_calls(Stream(Device::cuda()));
  CHECK(!fake::control().launches.empty());
}

TEST_CASE("a bundle of library calls serves every card of the architectures that it names") {
  const detail::TemporaryFolder folder;
  const std::string recording = folder.path() + "/used.tgr", bundle = folder.path() + "/k.tgb";
  BundleBuilder builder;
  SUBCASE("recorded with no GPU") {
    run_child("calls the library", {"CARD=0", "TEGULA_RECORD=" + recording});
    builder.add_file(recording);
  }
  SUBCASE("recorded on one card") {
    run_child("calls the library", {"CARD=1", "TEGULA_RECORD=" + recording});
    builder.add_file(recording);
  }
  SUBCASE("rehearsed") { builder.add(card_dependent_calls); }
  builder.build({"sm_86", "sm_90", "compute_89", "cpu"}).save(bundle);
  for (std::size_t card = 0; card < std::size(kCards); ++card) {
    CAPTURE(kCards[card].name);
    run_child("calls the library", {"CARD=" + std::to_string(card), "TEGULA_BUNDLE=" + bundle, "TEGULA_CACHE=off",
                                    "TEGULA_CXX=/none", "TEGULA_NVRTC=/none"});
  }
  CHECK_ERROR(InvalidArgument, "does not know the cards of sm_990", builder.build({"sm_990"}));
}

// The calls whose choices depend most on the card. They are only rehearsed, since compiling them would take minutes.
void steps_of_a_model(const Stream& stream) {
  const auto vast = [&] { return stream.alloc<bf16>(std::size_t{1} << 32); };
  const auto x = vast(), w = vast(), y = vast(), v = vast();
  const auto keys = stream.alloc<int>(1 << 22), sorted = stream.alloc<int>(1 << 22);
  for (const int tokens : {1, 7, 40, 300, 2048}) {
    for (const auto& [out, in] : {std::pair(6144, 4096), {2048, 8192}}) {
      linear(stream, Tensor(x, {tokens, in}), Tensor(w, {out, in}), Tensor(y, {tokens, out}));
      matmul(stream, Tensor(x, {tokens, in}), Tensor(w, {out, in}).transposed(), Tensor(y, {tokens, out}));
      matmul(stream, Tensor(x, {tokens, in - 1}), Tensor(w, {in - 1, out}), Tensor(y, {tokens, out}));
    }
    attention(stream, Tensor(x, {2, 32, tokens, 128}), Tensor(w, {2, 8, 4096, 128}), Tensor(v, {2, 8, 4096, 128}),
              Tensor(y, {2, 32, tokens, 128}));
    softmax(stream, x, y, tokens, 128256);
  }
  radix_sort(stream, keys, sorted, 1 << 22);
}

CHILD_CASE("rehearses a model") {
  detail::RehearsalNotes notes;
  notes.rehearse(Device::cpu().backend(), steps_of_a_model);
  CHECK(!notes.variants.empty());
}

TEST_CASE("a recording has each kernel that a card picks for a model, whatever its size, clocks and cache") {
  const detail::TemporaryFolder folder;
  const std::string path = folder.path() + "/used.tgr";
  run_child("rehearses a model", {"TEGULA_RECORD=" + path});
  std::set<std::pair<std::string, int>> recorded;
  for (const detail::RecordedUse& use : detail::read_recording(detail::read_file(path, 1 << 30), path)) {
    for (const int architecture : use.architectures)
      recorded.emplace(detail::bundle_identity(use.instance), architecture);
  }
  std::vector<Card> cards = {{"NVIDIA A100", 80, 108}, {"NVIDIA B200", 100, 148}, {"NVIDIA GeForce RTX 5070", 120, 48}};
  cards.insert(cards.end(), std::begin(kCards) + 1, std::end(kCards));
  for (const Card& card : cards) {
    const FakeGpu gpu;
    card.plug_in();
    detail::RehearsalNotes notes;
    notes.rehearse(Device::cuda().backend(), steps_of_a_model);
    CHECK(notes.variants.size() > 10);
    for (const detail::NotedVariant& variant : notes.variants) {
      const std::string identity = detail::bundle_identity(variant.kernel.specialisation().instance);
      CHECK_MESSAGE(recorded.contains({identity, card.architecture}), identity, " on ", card.name);
    }
  }
}

}  // namespace
}  // namespace tegula::test
