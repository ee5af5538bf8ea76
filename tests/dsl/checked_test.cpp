// Checked mode: each fault is named, with its line, and right kernels run clean.
#include <doctest/doctest.h>

#include <climits>
#include <tegula/graph.hpp>
#include <tegula/tegula.hpp>

#include "faults.hpp"
#include "runtime/errors.hpp"
#include "support/devices.hpp"
#include "text.hpp"

namespace tegula::test {
namespace {

using std::vector;

const char* const kAccesses = R"(store(out + i, load(x + i, i < n) + 1, i < n);
store(out + i, load(x + i), i < n);
store(out + i, 7);
store(out + i, load(x + i - 1, i < n), i < n);
store(out + j, load(x + load(x + j)));
atomic_add(out + program_id(0) * n, 1);
store(out + program_id(1) * 32 + column(arange<0, 3>()) * 10 + arange<0, 5>(), 1);
store(reinterpret_cast<int*>(reinterpret_cast<char*>(out) + 2) + j, 1);
check(i != n, "no element is n");
check(program_id(0) < n, "few programs"); store(out + i, 7);
store(out + i, load(x - 1 + i, i > 0) + load(x + n - i - 1));
if (program_id(0) == 0) store(out - 1, 1); if (program_id(0) == 0) atomic_store(out, 1); while (atomic_load(out) == 0) {}
)";

void check_accesses(const Options& options) {
  const Faults faults(kAccesses, options);
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    // Neighbours in one buffer, so that running off one lands in the other.
    const auto memory = stream.upload(vector<int>(3000, 1000));
    const auto x = memory.subspan(1000, 1000), before = memory.subspan(0, 1000), after = memory.subspan(2000, 1000);
    faults.expect(
        {"load past the end of `x` (1000 elements): index 1000, program 7, tile element 104.", "mask", "faults"},
        stream, 2, 8, x, after, 1000);
    faults.expect({"store past the end of `out` (1000 elements): index 1000, program 7, tile element 104."}, stream, 3,
                  40, x, before);
    CHECK(stream.download(x) == vector<int>(1000, 1000));
    faults.expect({"load before the start of `x` (1000 elements): index -1, program 0, tile element 0."}, stream, 4, 8,
                  x, before, 1000);
    faults.expect({"`x`", "index 1000, program 0, tile element 0."}, stream, 5, 1, x, after);
    faults.expect({"atomic past the end of `out`", "index 1200, program 2."}, stream, 6, 3, x, after, 600);
    faults.expect({"index 52, program (0, 1), tile element (2, 0)."}, stream, 7, {1, 2}, x, after.subspan(0, 52));
    faults.expect({"misaligned store of 4 bytes at byte 2 of `out`"}, stream, 8, 1, x, after);
    faults.expect({"check failed: no element is n: program 2, tile element 44."}, stream, 9, 4, x, after, 300);
    faults.expect({"check failed: few programs: program 3."}, stream, 10, 5, x, after, 3);
    faults.expect({"`x` (0 elements, null): index 0"}, stream, 2, 1, nullptr, after);
    faults.expect({"before the start of `out`"}, stream, 12, 3, x, stream.upload(vector<int>(1)));

    faults.run(stream, 11, 1, x, before, 1000);
    faults.run(stream, 11, 1, x, after, 1000);
    faults.run(stream, 1, 8, x.data(), after.data(), 1000);
    if (!device.is_cuda()) {
      vector<int> foreign(1000);
      faults.run(stream, 1, 8, x, foreign.data(), 1000);
      CHECK(foreign == vector<int>(1000, 1001));
    }
    faults.run(stream, 1, 8, x, x, 1000);
    CHECK(stream.download(memory.subspan(1000)) == vector<int>(2000, 1001));
    const Graph graph = Graph::capture(stream, [&] { faults.run(stream, 1, 8, x, after, 1000); });
    graph.replay(stream);
    CHECK(stream.download(after) == vector<int>(1000, 1002));
  }
}

TEST_CASE("checked mode names a bad access, which does not happen") { check_accesses({.check = true}); }
TEST_CASE("checking bounds alone names a bad access") { check_accesses({.check_bounds = true}); }

const char* const kSharing = R"(store(out + j, 1);
store(out + i, load(out + i + 128));
store(out + i, load(x + i + 128));
store(out + 1, 0, program_id(0) == 0); atomic_add(out + 1, 1);
atomic_add(out + 500, 1); store(out, program_id(0));
store(out + 1 + i, 1); if (atomic_add<relaxed>(out, 1) == n - 1) store(out + 1, sum(load(out + 1 + j * n)));
store(out + 1 + i, 1); if (atomic_add(out, 1) == n - 1) { store(out + 1, sum(load(out + 1 + j * n))); store(out, 0); }
while (atomic_cas(out, 0, 1) != 0) {} store(out + 1 + j, load(out + 128 - j) + 1); atomic_xchg(out, 0);
store(reinterpret_cast<int8_t*>(out) + program_id(0), 1);
store(out + i, 5, i < n);
store(out + i, load(x + i));
atomic_add(out + j, 1);
)";

TEST_CASE("checked mode names races and reads of what nothing wrote") {
  const Faults faults(kSharing, {.check = true});
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto zeros = [&] { return stream.upload(vector<int>(2048)); };
    const auto x = zeros();
    faults.expect({"race on `out`: store at index", "program 0", "program 1", "wrote at line 1."}, stream, 1, 2, x,
                  zeros());
    faults.expect({"race on `out`"}, stream, 2, 8, x, zeros());
    faults.expect({"race on"}, stream, 3, 8, x, x);
    faults.expect({"race on `out`", "index 1,"}, stream, 4, 8, x, zeros());
    faults.expect({"race on `out`: store at index 0,"}, stream, 5, 8, x, zeros());
    faults.expect({"race on `out`: load"}, stream, 6, 8, x, zeros(), 8);

    const auto out = zeros();
    faults.run(stream, 7, 8, x, out, 8);
    CHECK(stream.download(out.subspan(0, 3)) == vector{0, 128, 1});
    const auto totals = zeros();
    faults.run(stream, 8, 20, x, totals);
    CHECK(stream.download(totals.subspan(1, 128)) == vector<int>(128, 20));
    faults.run(stream, 9, 8, x, out);

    const auto fresh = stream.alloc<int>(256);
    faults.expect({"atomic reads an element of `out` that nothing has written: index 0,"}, stream, 12, 1, x, fresh);
    faults.run(stream, 10, 2, x, fresh, 200);
    faults.run(stream, 11, 1, fresh, out);
    faults.expect({"load reads an element of `x` that nothing has written: index 200, program 1, tile element 72."},
                  stream, 11, 2, fresh, out);
    stream.fill(fresh.subspan(200), 6);
    faults.run(stream, 11, 2, fresh, out);
    CHECK(stream.download(out.subspan(199, 2)) == vector{5, 6});
  }
}

const char* const kArithmetic = R"(store(out + j, j * n);
store(out + j, n + load(x + j));
auto total = load(x + j); total -= n; store(out + j, total);
store(out + j, (i + n) * (int64_t{1} << 60));
store(out + j, 100 / load(x + j, j < n), j < n);
store(out + j, load(x + j) % (j - n));
store(out + j, full<int, 128>(lowest<int>) / (n - 1));
store(out + arange<0, 100>(), arange<0, 100>() * n + cast<unsigned>(load(x + arange<0, 100>())) * 0x7fffffff);
const int row = 16744 + program_id(0); store(out + j, load(x + row * n + j));
store(out, 7 / n);
)";

TEST_CASE("checked mode names signed overflow and division by zero") {
  const Faults faults(kArithmetic, {.check = true});
  vector<int> values(128, 10);
  values[70] = INT_MAX;
  values[90] = INT_MIN;
  values[110] = 0;
  for (const Device device : every_device()) {
    CAPTURE(device);
    const Stream stream(device);
    const auto x = stream.upload(values), out = stream.alloc<int>(128);
    faults.expect({"signed overflow: 108 * 20000000 does not fit int32_t: program 0, tile element 108."}, stream, 1, 1,
                  x, out, 20000000);
    faults.expect({"1 + 2147483647", "tile element 70."}, stream, 2, 1, x, out, 1);
    faults.expect({"-2147483648 - 1", "tile element 90."}, stream, 3, 1, x, out, 1);
    faults.expect({"does not fit int64_t", "tile element 8."}, stream, 4, 1, x, out);
    faults.expect({"integer division by zero: 100 / 0: program 0, tile element 110."}, stream, 5, 1, x, out, 120);
    faults.expect({"10 % 0", "tile element 5."}, stream, 6, 1, x, out, 5);
    faults.expect({"-2147483648 / -1"}, stream, 7, 1, x, out);
    if (device == Device::cpu()) {
      faults.expect({"signed overflow", "16744", "128256", "int32_t: program 0."}, stream, 9, 1, x, out, 128256);
      faults.expect({"integer division by zero: 7 / 0: program 0."}, stream, 10, 1, x, out);
    }
    // Neither masked-off lanes, nor padding, nor unsigned numbers are at fault.
    faults.run(stream, 8, 1, x, out, 20000000);
    faults.run(stream, 5, 1, x, out, 100);
    CHECK(stream.download(out)[0] == 10);
  }
}

TEST_CASE("raw pointers, in structs too, have the bounds of their buffers") {
  struct Job {
    int n;
    int* out;
  };
  const DynamicKernel kernel(Source::string(kKernelHeading + R"(
    struct Job { int n; int* out; };
    void kernel(const int* x, Job job) {
      for (auto [i, live] : chunks<64>(job.n)) store(job.out + i, load(x + i, live), live);
    })"),
                             "kernel", {}, {.check = true});
  for (const Device device : every_device(Simulators::Absent)) {
    CAPTURE(device);
    const Stream stream(device);
    const auto x = stream.upload(vector<int>(100, 3)), out = stream.alloc<int>(90);
    const auto copy = [&](int first, int n, int programs = 1) {
      const Job job{n, out.data()};
      kernel.launch(stream, programs, {x.data() + first, Argument::bytes_of(job)});
    };
    CHECK_ERROR(Check, "past the end of the buffer of the pointer at byte 8 of `job` (90 elements): index 90,",
                copy(0, 95));
    CHECK_ERROR(Check, "past the end of `x` (100 elements): index 100,", copy(0, 101));
    CHECK_ERROR(Check, "the buffer that `x` points into (100 elements): index 100,", copy(20, 90));
    CHECK_ERROR(Check, "race on", copy(0, 90, 2));
    copy(8, 90);
    CHECK(stream.download(out) == vector<int>(90, 3));
  }
}

TEST_CASE("checked mode keeps the zeros of tiles that start from {}") {
  const Source source = Source::string(kKernelHeading + R"(
    void kernel(int* out) {
      Tile<int, 256> one{}, several[4] = {};
      store(out + arange<0, 256>(), one + several[3] + 12345);
    })");
  const DynamicKernel kernel(source, "kernel", {}, {.warps = 4, .check = true});
  for (const Device device : every_device(Simulators::Absent)) {
    const Stream stream(device);
    const auto out = stream.alloc<int>(256);
    kernel.launch(stream, 1, {out});
    CHECK(stream.download(out) == vector<int>(256, 12345));
  }
  // Only NVRTC can lose them, so the PTX must show that the constant is what a thread stores.
  if (!has_nvrtc()) return;
  const std::string ptx = kernel.compile("sm_90").ptx;
  const std::size_t value = ptx.rfind(", 12345;"), name = ptx.rfind('%', value);
  const std::string constant = ptx.substr(name, value - name);
  CHECK(has(ptx, text("{", constant, ", ", constant, "}")));
}

TEST_CASE("checked kernels compile for a GPU, and unchecked ones have no trace of it") {
  if (!has_nvrtc()) return;
  const Source source = Source::string(kKernelHeading + R"(
    void kernel(const f16* x, const int* rows, float* out, int n) {
      auto i = program_id(0) * 64 + arange<0, 64>();
      check(n > 0, "a message");
      auto picked = x + load(rows + i, i < n) * n / 2;
      picked += 1;
      atomic_add(out + i, load(picked));
    })");
  for (const Options options : {Options{.check = true}, Options{.check_bounds = true}}) {
    CHECK(has(DynamicKernel(source, "kernel", {}, options).compile("sm_90").ptx, "exit;"));
  }
  const Code plain = DynamicKernel(source, "kernel").compile("sm_90");
  CHECK((plain.stack_bytes == 0 && plain.static_shared_bytes == 0 && !has(plain.ptx, "call")));
}

}  // namespace
}  // namespace tegula::test
