// The GPU code of the products and of attention.
#include "kernels/arrays.hpp"
#include "kernels/dry_run.hpp"

namespace tegula::test {
namespace {

TEST_CASE("GPU code of matmul and attention") {
  constexpr std::int64_t kSide = 4096;
  check_code(0, 0, [](const Stream& s) {
    const auto matrix = [&] { return s.alloc<bf16>(kSide * kSide); };
    const auto a = matrix(), b = matrix(), c = matrix();
    matmul(s, Tensor(a, {kSide, kSide}), Tensor(b, {kSide, kSide}), Tensor(c, {kSide, kSide}));
    const auto heads = [](const Buffer<bf16>& x) { return Tensor(x, {2, 16, kSide, 128}); };
    attention(s, heads(a), heads(b), heads(b), heads(c), nullptr, {.causal = true});
  });
}

}  // namespace
}  // namespace tegula::test
