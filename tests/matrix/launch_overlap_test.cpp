// Kernels that start before the previous launch has ended.
#include <numeric>

#include "dsl/text.hpp"
#include "reference.hpp"

namespace tegula::test {
namespace {

const std::string kSteps = kKernelHeading + R"(
void step(const int* weights, const int* in, int* out, int n) {
  start_next_launch();
  if (program_id(0) * 256 >= n) return;
  auto i = program_id(0) * 256 + arange<0, 256>();
  auto w = load(weights + i, i < n);
  await_previous_launch();
  store(out + i, w + load(in + (n - 1 - i), i < n), i < n);
}
void plain(int* out) { store(out + arange<0, 256>(), 1); }
void hasty(int* out, int n) {
  if (n > 4) await_previous_launch();
  store(out + arange<0, 256>(), n);
}
)";

DynamicKernel early(const char* name) { return {Source::string(kSteps), name, {}, {.early_start = true}}; }

TEST_CASE("launch overlap: each of a chain of kernels sees the last one's results") {
  on_every_device([](const Stream& stream) {
    const int n = stream.device().is_cuda() ? 100003 : 515, links = 40;
    std::vector<int> weights(n);
    std::iota(weights.begin(), weights.end(), 0);
    const auto w = stream.upload(weights), x = stream.upload(weights), y = stream.alloc<int>(n);
    const DynamicKernel step = early("step");
    const Graph chain = Graph::capture(stream, [&] {
      for (int link = 0; link < links; ++link) {
        step.launch(stream, cdiv(n, 256), {w, link % 2 == 0 ? x : y, link % 2 == 0 ? y : x, n});
        step.launch(stream, 1, {w, w, y, 0});  // It returns before its wait.
      }
    });
    chain.replay(stream);
    for (int& value : weights) value += links / 2 * (n - 1);
    CHECK(stream.download(x) == weights);
  });
}

TEST_CASE("launch overlap: the wait moves only in a kernel that calls it, and no store may come first") {
  if (!has_nvrtc()) return;
  const std::string step = early("step").compile("sm_90").ptx, plain = early("plain").compile("sm_90").ptx;
  CHECK(step.find("ld.global") < step.find("griddepcontrol.wait"));
  CHECK(step.find("griddepcontrol.launch_dependents") < step.find("ld.global"));
  CHECK(plain.find("griddepcontrol.wait") < plain.find("st.global"));
  CHECK_ERROR(Compile, ":15: error: memory may be written before await_previous_launch()",
              early("hasty").compile("sm_90"));
}

}  // namespace
}  // namespace tegula::test
