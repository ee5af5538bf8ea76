#include "batch.hpp"

#include <algorithm>
#include <cstring>
#include <tegula/tegula.hpp>

#include "support/devices.hpp"

namespace tegula::test {
namespace {

constexpr std::size_t kSpacing = 256;

std::size_t room_for(const std::vector<char>& memory) { return (memory.size() / kSpacing + 1) * kSpacing; }

/// Empty if `memory` is what the kernel should have left.
std::string first_mismatch(const GeneratedKernel& kernel, const char* memory) {
  std::vector<char> elsewhere(memory, memory + kernel.out.size());
  for (const auto& [offset, contents, what] : kernel.expectations) {
    const std::size_t bytes = size_of(contents.type);
    for (std::size_t i = 0; i < contents.values.size(); ++i) {
      std::uint64_t code = 0;
      std::memcpy(&code, memory + offset + i * bytes, bytes);
      const Number found = decoded(code, contents.type);
      if (same(found, contents.values[i])) continue;
      return text("element ", i, " of ", what, " is ", std::to_string(found), " and should be ",
                  std::to_string(contents.values[i]));
    }
    std::memcpy(&elsewhere[offset], &kernel.out[offset], bytes * contents.values.size());
  }
  return elsewhere == kernel.out ? "" : "memory between the outputs was written";
}

}  // namespace

Batch::Batch(std::uint64_t seed) : random_(seed) {
  constexpr int kWarps[] = {1, 1, 2, 2, 4, 4, 4, 8, 16, 32}, kVectors[] = {1, 2, 4, 4, 4, 8, 16};
  options_.warps = kWarps[random_.integer(0, std::size(kWarps) - 1)];
  options_.vector = kVectors[random_.integer(0, std::size(kVectors) - 1)];
}

Script Batch::new_script() {
  return {random_.bits(), std::min(32 * options_.warps * std::max(options_.vector, 8), 2048)};
}

void Batch::add(const std::string& label, GeneratedKernel kernel) {
  labels_.push_back(label);
  kernels_.push_back(std::move(kernel));
}

// Program k runs kernel k. The host's optimiser is far quicker on many small functions than on one large one.
std::string Batch::source() const {
  std::string functions = kKernelHeading + R"(
#define EXPECT(x, T, ...) \
  static_assert(detail::Same<element_t<decltype(x)>, T> && \
                detail::Same<detail::ShapeOf<decltype(detail::pointee(&x))>, detail::Shape<__VA_ARGS__>>)
#if TG_GPU
#define PART inline
#else
#define PART __attribute__((noinline))
#endif
)";
  std::string calls;
  std::size_t in = 0, out = 0;
  for (std::size_t k = 0; k < kernels_.size(); ++k) {
    functions += text("PART void part", k, "(const char* in, char* out, int zero) {\n", kernels_[k].body, "}\n");
    calls += text("  if (program_id(0) == ", k, ") part", k, "(in + ", in, ", out + ", out, ", zero);\n");
    in += room_for(kernels_[k].in);
    out += room_for(kernels_[k].out);
  }
  return text(functions, "void batch(const char* in, char* out, int zero) {\n", calls, "}\n");
}

void Batch::verify() const {
  std::vector<char> in, out;
  for (const GeneratedKernel& kernel : kernels_) {
    in.insert(in.end(), kernel.in.begin(), kernel.in.end());
    in.resize(in.size() + room_for(kernel.in) - kernel.in.size());
    out.insert(out.end(), kernel.out.begin(), kernel.out.end());
    out.resize(out.size() + room_for(kernel.out) - kernel.out.size());
  }
  const DynamicKernel batch(Source::string(source()), "batch", {}, options_);
  for (const Device device : every_device()) {
    const Stream stream(device);
    const auto inputs = stream.upload(in), outputs = stream.upload(out);
    batch.launch(stream, kernels_.size(), {inputs, outputs, 0});
    const std::vector<char> found = stream.download(outputs);
    const char* memory = found.data();
    for (std::size_t k = 0; k < kernels_.size(); memory += room_for(kernels_[k++].out)) {
      const std::string mismatch = first_mismatch(kernels_[k], memory);
      CHECK_MESSAGE(mismatch.empty(), text(labels_[k], " on ", device.name(), ", ", options_.warps, " warps, vector ",
                                           options_.vector, ": ", mismatch, "\n", kernels_[k].body));
    }
  }
}

}  // namespace tegula::test
