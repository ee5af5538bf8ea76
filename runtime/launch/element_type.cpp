#include <array>
#include <tegula/element_type.hpp>

namespace tegula {
namespace {

struct Description {
  std::string_view name;
  std::size_t bytes;
};

constexpr std::array<Description, 18> kTypes = {{{"struct", 0},
                                                 {"bool", 1},
                                                 {"int8_t", 1},
                                                 {"uint8_t", 1},
                                                 {"int16_t", 2},
                                                 {"uint16_t", 2},
                                                 {"int32_t", 4},
                                                 {"uint32_t", 4},
                                                 {"int64_t", 8},
                                                 {"uint64_t", 8},
                                                 {"f8e4m3", 1},
                                                 {"f8e5m2", 1},
                                                 {"f16", 2},
                                                 {"bf16", 2},
                                                 {"float", 4},
                                                 {"double", 8},
                                                 {"complex<float>", 8},
                                                 {"complex<double>", 16}}};

}  // namespace

std::string_view name_of(ElementType type) { return kTypes.at(static_cast<std::size_t>(type)).name; }
std::size_t size_of(ElementType type) { return kTypes.at(static_cast<std::size_t>(type)).bytes; }

}  // namespace tegula
