// Checked mode: promises, conversions, `map`, inputs that alias outputs, and graphs.
#include <doctest/doctest.h>

#include <numeric>
#include <tegula/graph.hpp>

#include "faults.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

const char* const kPromises = R"(store(out + j, multiple_of<16>(n));
store(out + j, multiple_of<12>(int64_t{n}));
store(out + j, gather(load(x + arange<0, 100>()), j - n));
store(out + column(arange<0, 4>()) * 2 + arange<0, 2>(), gather<1>(zeros<int, 4, 5>(), column(arange<0, 4>()) + arange<0, 2>() + n));
store(out + j, gather(load(x + j), int64_t{n} << 32));
store(out + arange<0, 100>(), gather(load(x + arange<0, 100>()), 99 - arange<0, 100>()));
)";

TEST_CASE("checked mode names a false multiple_of, and a gather out of range") {
  for (const Options options : {Options{.check = true}, Options{.check_bounds = true}}) {
    const Faults faults(kPromises, options);
    for (const Device device : every_device()) {
      CAPTURE(device);
      const Stream stream(device);
      const auto x = stream.upload(std::vector<int>(128)), out = stream.alloc<int>(128);
      faults.expect({"multiple_of<16> was given 20: program 0."}, stream, 1, 1, x, out, 20);
      faults.expect({"multiple_of<12> was given 16"}, stream, 2, 1, x, out, 16);
      faults.expect({"gather of index 100 from an axis of 100 elements: program 0, tile element 100."}, stream, 3, 1, x,
                    out);
      faults.expect({"gather of index -1 ", "tile element 0."}, stream, 3, 1, x, out, 1);
      faults.expect({"index 5 from an axis of 5 elements", "tile element (3, 1)."}, stream, 4, 1, x, out, 1);
      faults.expect({"gather of index 4294967296 "}, stream, 5, 1, x, out, 1);
      faults.run(stream, 1, 1, x, out, -32);
      CHECK(stream.download(out)[0] == -32);
      for (const int line : {2, 4, 5, 6}) faults.run(stream, line, 1, x, out);
    }
  }
}

const char* const kConversions = R"(store(out + j, cast<float>(j) * 0x1p25F, j < n);
store(reinterpret_cast<uint8_t*>(out) + j, cast<f16>(j + n) + 0.5F);
store(out, 0.0F / float(n));
store(out + j, cast<int8_t>(cast<bf16>(n - j)));
atomic_add(out + j, cast<double>(j) * -1e9);
store(out + j, load(x + j, j < n, -infinity<float>));
store(out + j, cast<int>(1 / cast<float>(load(x + j, j < n))), j < n);
store(reinterpret_cast<int64_t*>(out), -0x1p63 * n); store(out + 2, -2147483648.5); store(reinterpret_cast<bool*>(out + 3), 7.0F);
store(out, int(1e10F * float(n)));
)";

TEST_CASE("checked mode names a float that does not fit its integer") {
  const Faults faults(kConversions, {.check = true});
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto x = stream.upload(std::vector<int>(128, 1)), out = stream.upload(std::vector<int>(128));
    faults.expect({"2147483648 does not fit int32_t: program 0, tile element 64."}, stream, 1, 1, x, out, 65);
    faults.expect({"256.5 does not fit uint8_t", "tile element 56."}, stream, 2, 1, x, out, 200);
    faults.expect({"-1.5 does not fit uint8_t", "tile element 0."}, stream, 2, 1, x, out, -2);
    faults.expect({"nan does not fit int32_t"}, stream, 3, 1, x, out);
    faults.expect({"-129 does not fit int8_t", "tile element 127."}, stream, 4, 1, x, out, -2);
    faults.expect({"-3000000000 does not fit", "tile element 3."}, stream, 5, 1, x, out);
    faults.expect({"-inf does not fit", "tile element 9."}, stream, 6, 1, x, out, 9);
    faults.expect({"does not fit int64_t"}, stream, 8, 1, x, out, -1);
    if (device == Device::cpu()) faults.expect({"10000000000 does not fit int32_t"}, stream, 9, 1, x, out, 1);
    // The ends of each range fit, and lanes that are masked off are not at fault.
    faults.run(stream, 1, 1, x, out, 64);
    faults.run(stream, 2, 1, x, out, -1);
    faults.run(stream, 2, 1, x, out, 128);
    faults.run(stream, 4, 1, x, out, -1);
    faults.run(stream, 8, 1, x, out, 1);
    faults.run(stream, 7, 1, x, out, 100);
    CHECK(stream.download(out)[99] == 1);
  }
}

TEST_CASE("checked mode names a read through a pointer inside map") {
  const auto with = [](const std::string& function, const std::string& tile) {
    return Faults(text("store(out + j, map(", function, ", ", tile, "));\n"), {.check = true});
  };
  const std::string words = "memory is accessed inside `map`";
  const Faults pure = with(
      "[&](int k) { static constexpr int kTable[] = {3, 1, 4, 1, 5}; check(k >= 0, \"\"); "
      "return kTable[k % 5] + n + int(program_id(0)) + int(sin(float(k)) / 2); }",
      "j");
  if (has_nvrtc()) CHECK_NOTHROW((void)pure.kernel().compile("sm_90", {nullptr, nullptr, 3, 5}));
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const auto out = stream.alloc<int>(128);
    pure.run(stream, 1, 1, nullptr, out, 10);
    CHECK(stream.download(out)[7] == 14);
  }
  for (const Faults& faults :
       {with("[&](int k) { return x[k + n]; }", "j"), with("[](const int* p) { return *p; }", "x + j"),
        with("[=](int k) { return load(out + k); }", "j")}) {
    if (has_nvrtc()) {
      const std::string refusal = error_of(ErrorKind::Check, [&] {
        (void)faults.kernel().compile("sm_90", {nullptr, nullptr, 3, 5});
      });
      CHECK_MESSAGE((has(refusal, words) && has(refusal, "faults.tg.hpp:1:")), refusal);
    }
    for (const Device device : every_device(Simulators::Absent)) {
      CAPTURE(device);
      const Stream stream(device);
      const auto x = stream.upload(std::vector<int>(128));
      CHECK_ERROR(Check, words, faults.run(stream, 1, 1, x, x, 1 << 29));
    }
  }
}

const char* const kAliases = R"(store(out + j, load(x + 127 - j));
store(out + j, load(x + j + 1, j < 127) + load(x + j));
store(out + column(arange<0, 8>()) * 8 + arange<0, 8>(), load(x + column(arange<0, 8>()) + 8 * arange<0, 8>()));
for (int k = 0; k < 4; ++k) store(out + k, load(x + 3 - k));
store(out + j, load(x + j) * sum(load(x + j)) + load(x + 5));
store(out + j, flip(load(x + j)));
store(out + j, load(out + 127 - j));
)";

TEST_CASE("checked mode names an input that aliases an output at other lanes") {
  const Faults faults(kAliases, {.check = true});
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    std::vector<int> values(128);
    std::iota(values.begin(), values.end(), 0);
    const auto x = stream.upload(values), apart = stream.alloc<int>(128);
    faults.expect(
        {"store of `out` at index 0,", "for another tile element at line 1.", "may be the same array only if"}, stream,
        1, 1, x, x);
    faults.expect({"store of `out` at index 1,"}, stream, 2, 1, x, x);
    faults.expect({"index 1, program 0, tile element (0, 1)"}, stream, 3, 1, x, x);
    for (const int line : {1, 2, 3, 4}) faults.run(stream, line, 1, x, apart);
    for (const int line : {6, 7}) faults.run(stream, line, 1, x, x);
    CHECK(stream.download(x) == values);
    faults.run(stream, 5, 1, x, x);
    faults.expect({"load through a pointer to const of `x` at index 1,", "wrote at line 4."}, stream, 4, 1, x, x);
  }
}

const char* const kSources =
    R"(auto p = x + j; for (auto t : pipeline<2>(3, [&](int) { return fetch(p); })) { store(out + j, t); p += 128; }
for (auto t : pipeline<2>(3, [&](int k) { return fetch(x + k * 128 + j); })) store(out + j, t);
)";

TEST_CASE("checked mode names a pipeline whose source depends on its loop") {
  const Faults faults(kSources, {.check = true});
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto x = stream.upload(std::vector<int>(384, 6)), out = stream.alloc<int>(128);
    faults.expect({"a pipeline's source gave two places for step 1: program 0."}, stream, 1, 1, x, out);
    faults.run(stream, 2, 1, x, out);
    CHECK(stream.download(out) == std::vector<int>(128, 6));
  }
}

const char* const kInGraphs = R"(store(out + j, load(x + load(x + j)));
store(out + j, 1);
)";

TEST_CASE("a fault in a graph is reported at the next wait, once") {
  const Faults faults(kInGraphs, {.check = true});
  const std::string words = "faults.tg.hpp:1: load past the end of `x` (128 elements): index 500,";
  for (const Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device), other(device);
    const auto x = stream.upload(std::vector<int>(128, 3)), out = stream.alloc<int>(128);
    const Graph graph = Graph::capture(stream, [&] { faults.run(stream, 1, 1, x, out); });
    graph.replay(stream);
    CHECK(stream.download(out) == std::vector<int>(128, 3));

    // A later replay that is right does not hide it.
    for (const int index : {500, 4}) {
      stream.fill(x, index);
      graph.replay(stream);
    }
    CHECK_ERROR(Check, words, stream.sync());
    CHECK(stream.download(out) == std::vector<int>(128, 4));

    other.fill(x, 500);
    graph.replay(other);
    CHECK_ERROR(Check, words, other.record().sync());
    graph.replay(other);
    CHECK_ERROR(Check, words, (void)other.download(out));
    graph.replay(other);
    CHECK_ERROR(Check, "It ran in a graph", faults.run(other, 2, 1, x, out));

    Graph::capture(stream, [&] { faults.run(stream, 2, 2, x, out); }).replay(stream);
    CHECK_ERROR(Check, "race on `out`", stream.sync());
  }
}

}  // namespace
}  // namespace tegula::test
