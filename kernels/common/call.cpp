#include "common/call.hpp"

#include <map>
#include <mutex>
#include <shared_mutex>
#include <tegula/error.hpp>
#include <tuple>
#include <vector>

namespace tegula::detail::untyped {

void Call::refuse(const std::string& why) const { throw Error(ErrorKind::InvalidArgument, function_ + (": " + why)); }

std::int64_t Call::count(std::initializer_list<std::int64_t> sizes) const {
  constexpr std::int64_t kMost = std::int64_t{1} << 56;
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) {
    if (size < 0) refuse("a size is " + std::to_string(size) + ". Sizes start at 0.");
    if (size > kMost || __builtin_mul_overflow(product, size, &product) || product > kMost) {
      refuse("the sizes multiply to more than 2^56 elements. Look for one that is not initialised.");
    }
  }
  return product;
}

void Call::needs(const char* parameter, const Argument& memory, std::int64_t count) const {
  if (this->count({count}) == 0) return;
  const Region& region = memory.value().region;
  if (region.address == nullptr) {
    refuse(std::string("`") + parameter + "` is null, and the sizes given need " + std::to_string(count) +
           " elements. Pass a buffer.");
  }
  const std::size_t held = region.bytes / bytes_of(memory);
  if (held < static_cast<std::size_t>(count)) {
    refuse(std::string("`") + parameter + "` holds " + std::to_string(held) + " elements, and the sizes given need " +
           std::to_string(count) + ". Pass a larger buffer or smaller sizes.");
  }
}

void Call::apart(const char* parameters, const Argument& a, std::int64_t a_count, const Argument& b,
                 std::int64_t b_count) const {
  const auto first = reinterpret_cast<std::uintptr_t>(a.value().region.address);
  const auto second = reinterpret_cast<std::uintptr_t>(b.value().region.address);
  if (a_count > 0 && b_count > 0 && first < second + b_count * bytes_of(b) && second < first + a_count * bytes_of(a)) {
    refuse(std::string(parameters) + " overlap. Give the result a buffer of its own.");
  }
}

const DynamicKernel& retyped(const DynamicKernel& kernel, ElementType first, ElementType second, ElementType third) {
  struct Known {
    std::shared_mutex mutex;
    // An entry keeps its original alive, so that no other kernel can come to have that address.
    std::map<std::tuple<const void*, ElementType, ElementType, ElementType>, std::pair<DynamicKernel, DynamicKernel>>
        kernels;
  };
  static Known& known = *new Known;  // Never destroyed: a static object's destructor may still launch.

  const std::tuple key(static_cast<const void*>(&kernel.specialisation()), first, second, third);
  {
    const std::shared_lock reading(known.mutex);
    if (const auto found = known.kernels.find(key); found != known.kernels.end()) return found->second.second;
  }
  const std::vector<TemplateArgument>& given = kernel.template_arguments();
  std::vector<TemplateArgument> changes{{given[0].name, std::string(name_of(first))}};
  if (second != ElementType::Other) changes.push_back({given[1].name, std::string(name_of(second))});
  if (third != ElementType::Other) changes.push_back({given[2].name, std::string(name_of(third))});
  Options options = kernel.options();
  options.early_start = true;
  const DynamicKernel changed = kernel.with(changes, options);
  const std::unique_lock writing(known.mutex);
  return known.kernels.try_emplace(key, kernel, changed).first->second.second;
}

ElementType widened(ElementType element) {
  if (size_of(element) >= 4) return element;
  const bool real = element == ElementType::F16 || element == ElementType::BF16 || element == ElementType::F8E4M3 ||
                    element == ElementType::F8E5M2;
  return real ? ElementType::F32 : ElementType::I32;
}

void clear(const Stream& stream, const Argument& memory, std::int64_t count) {
  stream.fill(Span<std::byte>(memory.value().region).subspan(0, count * bytes_of(memory)), std::byte{0});
}

}  // namespace tegula::detail::untyped
