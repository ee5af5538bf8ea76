// What may run between two markers.
#pragma once
#include <functional>

#include "ptx/ptx.hpp"

namespace tegula::detail {

using StatementTest = std::function<bool(const Statement&)>;

/// A statement that passes the test, and may run after one of those `waiting` with no marker `end` between. Or null.
const Statement* first_reached(const Ptx& ptx, std::vector<const Statement*> waiting, std::string_view end,
                               const StatementTest& test);

}  // namespace tegula::detail
