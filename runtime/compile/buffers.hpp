// Which of a kernel's buffers in shared memory can lie in one place.
#pragma once
#include <optional>
#include <string_view>

namespace tegula::detail {

/// In KiB. The language knows a buffer only by its size.
struct BufferSizes {
  int least, most;
};

/// The sizes that save the most, of those whose buffers no path through the code holds two at a time.
std::optional<BufferSizes> common_buffers(std::string_view ptx);

}  // namespace tegula::detail
