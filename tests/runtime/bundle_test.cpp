#include <algorithm>
#include <numeric>

#include "bundle/contents.hpp"
#include "bundle/recording.hpp"
#include "child.hpp"
#include "constant_kernel.hpp"
#include "cpu/module.hpp"
#include "errors.hpp"
#include "kernels/forms.tg.hpp"
#include "support/devices.hpp"

using namespace tegula::test;
using namespace tegula::detail;
using demo::inner::Activation;

namespace {

const std::vector<std::string> kNoCompilers = {"TEGULA_CACHE=off", "TEGULA_CXX=/none", "TEGULA_NVRTC=/none",
                                               "TEGULA_LOG=1"};

const std::string kReleased = "tests/runtime/fixtures/released";

std::vector<std::string> with(std::vector<std::string> settings, const std::string& setting) {
  settings.push_back(setting);
  return settings;
}

std::vector<std::string> present_architectures() {
  std::vector<std::string> architectures;
  for (const tg::Device device : every_device(Simulators::Absent)) {
    architectures.push_back(device.is_cuda() ? "sm_" + std::to_string(device.properties().architecture) : "cpu");
  }
  return architectures;
}

}  // namespace

CHILD_CASE("converts") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const auto x = stream.upload(std::vector<int64_t>{0, -3, 2});
    const auto out = stream.alloc<tg::bf16>(2);
    demo::inner::Convert<int64_t, tg::bf16>({.NEGATE = true, .ACTIVATION = Activation::kRelu}, {.warps = 2})(
        stream, 1, x.subspan(1), out, 2);
    CHECK(stream.download(out) == std::vector<tg::bf16>{3.0F, 0.0F});
  }
}

CHILD_CASE("has a stale bundle") {
  tg::Bundle::open(environment("BUNDLE")).install();
  const auto edited = tg::Source::string("template <int VALUE> void constant(int* out) { tg::store(out, -VALUE); }");
  CHECK_ERROR(File, "k.tgb is stale: its constant<VALUE=7>", result_of({edited, "constant", {{"VALUE", "7"}}}));
  CHECK(result_of(constant_kernel(7)) == 7);
  CHECK_ERROR(Unavailable, "constant<VALUE=8> for cpu has to be compiled", result_of(constant_kernel(8)));
}

CHILD_CASE("has an older bundle") {
  tg::Bundle::open(environment("BUNDLE")).install();
  CHECK(result_of(constant_kernel(7)) == 7);
  const auto edited = tg::Source::string("template <int VALUE> void constant(int* out) { tg::store(out, -VALUE); }");
  CHECK_ERROR(Unavailable, "has to be compiled", result_of({edited, "constant", {{"VALUE", "7"}}}));
}

CHILD_CASE("runs format 1") {
  const tg::Stream stream(tg::Device::cuda(0));
  const tg::DynamicKernel kernel(tg::Source::file(kReleased + ".tg.hpp"), "released");
  for (const int columns : {32, 31}) {  // By the copy engine, and without it.
    std::vector<float> values(std::size_t{5} * columns);
    std::iota(values.begin(), values.end(), 1.0F);
    const auto in = stream.upload(values);
    const auto out = stream.alloc<float>(values.size());
    kernel.launch(stream, 1, {tg::Tensor(in, {5, columns}), tg::Tensor(out, {5, columns}), in, 16});
    for (float& value : values) value = 16 * value + 1;
    CHECK(stream.download(out) == values);
  }
}

CHILD_CASE("runs format 2") {
  const tg::Stream stream(tg::Device::cuda(0));
  const tg::DynamicKernel kernel(tg::Source::file("tests/runtime/fixtures/running_ahead.tg.hpp"), "running_ahead", {},
                                 {.stages = 3});
  const auto twos = stream.upload(std::vector<tg::f16>(1280, 2.0F));
  const auto out = stream.alloc<float>(256);
  kernel.launch(stream, 1, {twos, out, 5});
  CHECK(stream.download(out) == std::vector<float>(256, 5 * 16 * 4));
}

TEST_CASE("bundle: a recorded or a listed specialisation runs with no compiler and no cache") {
  const TemporaryFolder folder;
  const std::string list = folder.path() + "/list";
  SUBCASE("recorded") {
    run_child("converts", {"TEGULA_RECORD=" + list});
    const std::size_t size = read_file(list, 1 << 20).size();
    run_child("converts", {"TEGULA_RECORD=" + list});
    CHECK(read_file(list, 1 << 20).size() == size);
  }
  SUBCASE("listed, in other spellings and from another path") {
    const std::string source = demo::inner::Convert<int, int>().source("cpu");
    const auto start = source.find("#line");
    folder.write("my kernels.tg.hpp", source.substr(start, source.find("#line 1 \"tegula/entry\"") - start));
    folder.write("list",
                 "\xef\xbb\xbf# A comment.\r\n\r\n\"my kernels.tg.hpp\" convert In=int64_t Out=bf16 NEGATE=1 "
                 "ACTIVATION=kRelu .warps=2  # Another.\r\n");
  }
  tg::BundleBuilder builder;
  builder.add_file(list);
  builder.build(present_architectures()).save(folder.path() + "/k.tgb");
  CHECK(has(run_child("converts", with(kNoCompilers, "TEGULA_BUNDLE=" + folder.path() + "/k.tgb")), "tegula: bundled"));
}

TEST_CASE("bundle: one that is stale or damaged is refused by name") {
  const TemporaryFolder folder;
  tg::BundleBuilder builder;
  builder.add(constant_kernel(7));
  const std::string bytes = builder.build({"cpu"}).bytes();
  run_child("has a stale bundle", with(kNoCompilers, "BUNDLE=" + folder.write("k.tgb", bytes)));

  std::string damaged = bytes;
  damaged[bytes.size() / 2] ^= 4;
  CHECK_ERROR(File, "the bundle x is damaged", tg::Bundle::from_bytes(damaged, "x"));
  CHECK_ERROR(File, "the bundle x is damaged", tg::Bundle::from_bytes(bytes.substr(0, 1000), "x"));
  CHECK_ERROR(File, "x is not a Tegula bundle", tg::Bundle::from_bytes("", "x"));
}

TEST_CASE("bundle: one from an earlier release serves each kernel whose text is unchanged") {
  const TemporaryFolder folder;
  tg::BundleBuilder builder;
  builder.add(constant_kernel(7));
  BundleContents contents = decode_bundle(builder.build({"cpu"}).bytes(), "k");
  contents.language = "0.0.1";
  run_child("has an older bundle", with(kNoCompilers, "BUNDLE=" + folder.write("k.tgb", encode_bundle(contents))));
}

TEST_CASE("bundle: the code of format 1 still runs") {
  static_assert(sizeof(TensorArgument) == 256 && offsetof(TensorArgument, data) == 128 &&
                offsetof(TensorArgument, extents) == 136 && offsetof(TensorArgument, strides) == 168);
  static_assert(std::is_same_v<HostEntry, void (*)(void* const*, const unsigned*, unsigned, unsigned)>);
  CHECK(tg::Bundle::open(kReleased + "_1.tgb").variants().size() == 6);
  if (!gpu_if_any().empty()) run_child("runs format 1", with(kNoCompilers, "TEGULA_BUNDLE=" + kReleased + "_1.tgb"));
}

TEST_CASE("bundle: format 2 stays readable, and its code still runs") {
  const BundleContents contents = decode_bundle(read_file(kReleased + "_2.tgb", 1 << 20), "fixture");
  REQUIRE(contents.entries.size() == 4);
  const tg::Code& code = contents.entries[2].code;
  CHECK(code.threads == 256);
  CHECK(code.plan.rings.size() == 2);
  CHECK(code.plan.stages == 3);
  CHECK(code.parameters.at(2).name == "steps");
  if (!gpu_if_any().empty()) run_child("runs format 2", with(kNoCompilers, "TEGULA_BUNDLE=" + kReleased + "_2.tgb"));

  const auto uses = read_recording(read_file("tests/runtime/fixtures/recording_2.tgr", 1 << 20), "fixture");
  REQUIRE(uses.size() == 1);
  CHECK(uses[0].instance.options.stages == 3);
  CHECK(uses[0].instance.declaration.name == "running_ahead");
}

TEST_CASE("bundle: a recording of version 3 says on which architectures the library launches each kernel") {
  const auto uses = read_recording(read_file("tests/runtime/fixtures/recording_3.tgr", 1 << 20), "fixture");
  const auto has_use_on = [&](const std::vector<int>& architectures) {
    return std::ranges::count(uses, architectures, &RecordedUse::architectures) != 0;
  };
  CHECK(has_use_on({0}));
  CHECK(has_use_on({80, 86, 87, 89, 90, 100, 103, 110, 120, 121}));
  tg::BundleBuilder builder;
  builder.add_file("tests/runtime/fixtures/recording_3.tgr");
  CHECK(builder.build({"cpu"}).variants().size() == 1);
}

TEST_CASE("bundle: a mistake in a list names its line") {
  const TemporaryFolder folder;
  folder.write("k.tg.hpp", "template <int N> void f(int*) {}");
  const auto add = [&](const std::string& line) {
    return tg::BundleBuilder().add_file(folder.write("list", "\n" + line));
  };
  CHECK(add("k.tg.hpp f N=1,2 .tf32=true").size() == 2);
  CHECK_ERROR(InvalidArgument, "list:2: a line is FILE KERNEL", add("k.tg.hpp"));
  CHECK_ERROR(InvalidArgument, "list:2: `N` is not NAME=VALUE", add("k.tg.hpp f N"));
  CHECK_ERROR(InvalidArgument, "list:2: `tf32=2` does not set an option", add("k.tg.hpp f N=1 .tf32=2"));
  CHECK_ERROR(File, "list:2: cannot read", add("none.tg.hpp f"));
  CHECK_ERROR(InvalidArgument, "at least one kernel", tg::BundleBuilder().build({"sm_90"}));
}

TEST_CASE("bundle: format 1 stays readable") {
  using namespace std::string_view_literals;
  constexpr std::string_view kBundle =
#include "fixtures/bundle_1.inc"
      ;
  constexpr std::string_view kRecording =
#include "fixtures/recording_1.inc"
      ;
  const BundleContents contents = decode_bundle(kBundle, "fixture");
  REQUIRE(contents.entries.size() == 1);
  const BundleEntry& entry = contents.entries[0];
  CHECK(entry.identity == "constant<7> warps=2");
  CHECK(entry.target.name() == "sm_90");
  CHECK(entry.code.binary == "machine code");
  CHECK(entry.code.parameters.at(0).name == "out");
  CHECK(decode_bundle(encode_bundle(contents), "copy").entries.at(0).code.binary == "machine code");

  const TemporaryFolder folder;
  tg::BundleBuilder builder;
  builder.add_file(folder.write("recording", kRecording));
  CHECK(builder.build({"cpu"}).variants().at(0).kernel == "constant<VALUE=7>");
  CHECK_ERROR(File, "damaged", builder.add_file(folder.write("recording", kRecording.substr(0, 100))));
}
