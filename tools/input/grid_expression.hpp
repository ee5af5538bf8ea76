#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace tegula::tools {

using Names = std::map<std::string, std::int64_t, std::less<>>;

/// The values of `EXPR[,EXPR[,EXPR]]`; an axis that is left out is 1. An expression is made of integers, names,
/// `+ - * /`, brackets and `cdiv(a,b)`. Overflow and division by zero are `InputError`s, as bad syntax is.
std::array<std::int64_t, 3> evaluate_grid(std::string_view text, const Names& names);

/// The value of one expression, given to the command's `option`.
std::int64_t evaluate_expression(std::string_view option, std::string_view text, const Names& names);

}  // namespace tegula::tools
