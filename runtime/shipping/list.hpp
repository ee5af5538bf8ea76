// A list of specialisations, one kernel a line:
//
//   vector_add.tg.hpp vector_add T=float,bf16 BLOCK=256,1024 .warps=8   # four of them
#pragma once
#include <string>
#include <string_view>
#include <tegula/dynamic_kernel.hpp>
#include <vector>

namespace tegula::detail {

struct KernelList {
  std::vector<DynamicKernel> kernels;
  std::vector<std::string> files;  // The kernels' own, with their includes.
};

/// Kernel files are looked for beside `path`, then in `include_folders`.
KernelList read_list(std::string_view text, const std::string& path, const std::vector<std::string>& include_folders);

}  // namespace tegula::detail
