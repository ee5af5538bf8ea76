#include <fmt/core.h>

#include "command/delivery.hpp"

namespace tegula::tools {

int run_command(const Request& request) {
  const KernelCall call(request);
  const DynamicKernel& kernel = call.single();
  call.require_complete();
  Delivery delivery(request, call);
  Results results(request.json);

  const Stream stream(request.chosen_device());
  const BoundCall bound(call, call.candidates(), stream);
  delivery.launch_and_save(kernel, bound, stream);

  const Grid grid = bound.grid(kernel);
  const Json printed = delivery.print(results);
  results.save(Json::object({{"kernel", kernel.name()},
                             {"device", stream.device().properties().name},
                             {"grid", Json::array({grid.x, grid.y, grid.z})},
                             {"printed", printed}}));
  if (delivery.empty() && !results.wants_json()) {
    tell(fmt::format("{} ran on {}. --print PARAM and --save PARAM=FILE.npy show its results.", kernel.name(),
                     stream.device().name()));
  }
  return 0;
}

}  // namespace tegula::tools
