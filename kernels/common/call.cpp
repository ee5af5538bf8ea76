#include "common/call.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <span>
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

void Call::reads(const char* parameter, const Argument& memory, std::int64_t count) {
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
  const int bytes = bytes_of(memory);
  arrays_.at(declared_++) = {parameter,
                             {reinterpret_cast<std::uintptr_t>(region.address), count * bytes, bytes, nullptr}};
}

void Call::writes(const char* parameter, const Argument& memory, std::int64_t count, InPlace may_be) {
  reads(parameter, memory, count);
  if (count != 0) last_is_written(may_be);
}

void Call::reads(const char* parameter, const tegula::AnyTensor& tensor) {
  reads(parameter, tensor.view(), tensor.element());
}

void Call::reads(const char* parameter, const HostTensor& view, ElementType element) {
  if (view.data.bytes == 0) return;
  arrays_.at(declared_++) = {
      parameter,
      {reinterpret_cast<std::uintptr_t>(view.data.address), static_cast<std::int64_t>(view.data.bytes),
       static_cast<std::int64_t>(size_of(element)), &view}};
}

void Call::writes(const char* parameter, const tegula::AnyTensor& tensor, InPlace may_be) {
  reads(parameter, tensor);
  if (tensor.view().data.bytes != 0) last_is_written(may_be);
}

void Call::last_is_written(InPlace may_be) const {
  const Declared& output = arrays_[declared_ - 1];
  if (overlaps_itself(output.place)) {
    refuse(std::string("the elements of `") + output.parameter +
           "` overlap each other. Give it strides that keep them apart.");
  }
  for (const Declared& other : std::span(arrays_).first(declared_ - 1)) {
    const auto is_allowed = [&] { return std::ranges::count(may_be, other.parameter) != 0; };
    if (coincide(other.place, output.place) ? is_allowed() : !overlap(other.place, output.place)) continue;
    refuse(std::string("`") + other.parameter + "` and `" + output.parameter + "` overlap. Give `" + output.parameter +
           "` memory of its own" +
           (is_allowed() && other.place.bytes == output.place.bytes ? ", or pass the very same array for both." : "."));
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
  options.early_start = options.avoid_spills = true;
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
