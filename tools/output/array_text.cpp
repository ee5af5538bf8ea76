#include "output/array_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <tegula/dsl/numbers.hpp>

namespace tegula::tools {
namespace {

template <class T>
T load(const std::byte* at) {
  T value;
  std::memcpy(static_cast<void*>(&value), at, sizeof value);
  return value;
}

template <class T>
std::string complex_text(const std::byte* at) {
  return fmt::format("{}{:+}j", load<T>(at), load<T>(at + sizeof(T)));
}

// Gives `use` each element as a bool, a 64-bit integer, a float or a double, or as the text of a complex number.
template <class Use>
void each_element(const NpyArray& array, Use use) {
  const int size = array.type.size;
  const int spare_bits = 64 - 8 * size;
  for (std::size_t at = 0; at < array.bytes.size(); at += size) {
    const std::byte* element = &array.bytes[at];
    std::uint64_t bits = 0;
    std::memcpy(&bits, element, std::min<std::size_t>(size, sizeof bits));
    if (array.type.kind == 'c') {
      use(size == 8 ? complex_text<float>(element) : complex_text<double>(element));
    } else if (array.type.kind == 'b') {
      use(bits != 0);
    } else if (array.type.kind == 'u') {
      use(bits);
    } else if (array.type.kind == 'i') {
      use(static_cast<std::int64_t>(bits << spare_bits) >> spare_bits);
    } else if (size == 8) {
      use(load<double>(element));
    } else {
      use(size == 4 ? load<float>(element) : static_cast<float>(load<f16>(element)));
    }
  }
}

}  // namespace

std::string to_text(const NpyArray& array, std::size_t indent) {
  if (array.bytes.empty()) return "[]";
  const std::size_t rank = array.shape.size();
  std::string text(rank, '[');
  std::int64_t index = 0;
  each_element(array, [&](auto value) {
    std::size_t ended = 0;
    for (std::int64_t rest = index; index > 0 && rest % array.shape[rank - 1 - ended] == 0; ++ended) {
      rest /= array.shape[rank - 1 - ended];
    }
    if (ended > 0) {
      text += std::string(ended, ']') + ",\n" + std::string(indent + rank - ended, ' ') + std::string(ended, '[');
    } else if (index > 0) {
      text += ", ";
    }
    text += fmt::format("{}", value);
    ++index;
  });
  return text + std::string(rank, ']');
}

Json to_json(const NpyArray& array) {
  std::vector<Json> values;
  each_element(array, [&](auto value) { values.emplace_back(value); });
  return Json::object({{"dtype", array.type.name()},
                       {"shape", Json::array({array.shape.begin(), array.shape.end()})},
                       {"values", Json::array(values)}});
}

}  // namespace tegula::tools
