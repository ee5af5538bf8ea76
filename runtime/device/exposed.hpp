// The buffers whose addresses a user has taken, so that checked mode can give a raw pointer its buffer's bounds.
#pragma once
#include <cstdint>
#include <memory>

#include "device/backend.hpp"

namespace tegula::detail {

/// Once for each allocation.
void remember_exposed(Allocation& memory) noexcept;

/// The live one, of this device, that holds the address; else null.
std::shared_ptr<Allocation> exposed_at(const Backend& backend, std::uintptr_t address);

}  // namespace tegula::detail
