// The arithmetic of `#if`.
#pragma once
#include <functional>
#include <optional>
#include <string_view>

#include "text/tokens.hpp"

namespace tegula::detail {

/// Nothing if it is not known.
using IsDefined = std::function<std::optional<bool>(std::string_view name)>;

/// The tokens' macros have been replaced. Nothing if the value is not known, or if the tokens are no expression.
std::optional<long long> evaluate_condition(Tokens tokens, const IsDefined& is_defined);

}  // namespace tegula::detail
