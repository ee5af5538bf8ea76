// The bundles that this process takes variants from.
#pragma once
#include <cstddef>
#include <memory>

#include "bundle/contents.hpp"

namespace tegula::detail {

void install_bundle(std::shared_ptr<const BundleContents> bundle);

/// What a linked bundle's static initialiser calls. The bytes are read at first need, where an error can be caught.
bool link_bundle(const char* name, const char* bytes, std::size_t size);

/// The best variant that is right for these facts, or null. Throws if bundles have the kernel only for another text.
std::shared_ptr<const BundleEntry> find_bundled(const Instance& instance, Target target, Facts facts);

}  // namespace tegula::detail
