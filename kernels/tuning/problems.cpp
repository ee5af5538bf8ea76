#include "tuning/problems.hpp"

#include <algorithm>
#include <random>
#include <tegula/visit_element.hpp>

namespace tegula::detail::untyped {

// A block of random numbers is repeated, which is as good for timing and far quicker to make.
Argument Workbench::random(ElementType element, std::int64_t count, double limit) {
  const Buffer<std::byte>& array = memory_.emplace_back(stream.alloc<std::byte>(count * size_of(element)));
  std::size_t filled = visit_element(element, [&]<class T>(T /*zero*/) {
    std::minstd_rand source(memory_.size());
    std::uniform_real_distribution<double> draw(0, limit);
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    std::vector<Stored> values(std::min<std::int64_t>(count, 1 << 18));
    for (Stored& value : values) value = static_cast<Stored>(static_cast<float>(draw(source)));
    const std::size_t bytes = values.size() * sizeof(T);
    stream.copy(array.subspan(0, bytes), Span(reinterpret_cast<const std::byte*>(values.data()), bytes));
    stream.sync();
    return bytes;
  });
  for (; filled < array.size(); filled *= 2) {
    const std::size_t bytes = std::min(filled, array.size() - filled);
    stream.copy(array.subspan(filled, bytes), array.subspan(0, bytes));
  }
  return Argument::pointer(array, element);
}

Argument Workbench::output(ElementType element, std::int64_t count) {
  const Buffer<std::byte>& array = memory_.emplace_back(stream.alloc<std::byte>(count * size_of(element)));
  stream.fill(array, std::byte{0});
  return outputs.emplace_back(Argument::pointer(array, element));
}

void Problem::add(const TileChoice& candidate) {
  if (std::ranges::count(candidates, candidate) == 0) candidates.push_back(candidate);
}

}  // namespace tegula::detail::untyped
