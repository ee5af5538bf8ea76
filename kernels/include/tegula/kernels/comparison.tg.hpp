// Shared by the host and the selecting kernels.
#pragma once

namespace tegula {

/// C++'s <, <=, ==, !=, >= and >.
enum class Comparison { Less, LessEqual, Equal, NotEqual, GreaterEqual, Greater };

}  // namespace tegula
