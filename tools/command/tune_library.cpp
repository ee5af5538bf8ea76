#include <tegula/kernels/tuning.hpp>

#include "command/trials.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::tools {

int tune_library_command(const Request& request) {
  Results results(request.json);
  if (!OutputFile(*request.output).is_replaceable()) throw InputError("--file takes a regular file.");
  const Device device = request.chosen_device();
  std::vector<Json> winners;
  const auto report = [&](const std::string& subject, const Sweep& sweep) {
    const Trial& best = sweep.trials[sweep.winner];
    const double gain = sweep.trials.front().timing.median / best.timing.median;
    results.print(
        fmt::format("{:28} {:10.2f} us {:6.3f} x the default  {}\n", subject, best.timing.median, gain, best.label));
    for (const Trial& trial : sweep.trials) {
      if (trial.outcome != Trial::Outcome::Timed)
        tell(fmt::format("  left out {}: {:.300}", trial.label, trial.reason));
    }
    winners.push_back(
        Json::object({{"subject", subject}, {"winner", best.label}, {"microseconds", best.timing.median}}));
  };
  tune_library(device, *request.output, {request.only ? split_list(*request.only) : Words(), report});
  results.save(Json::object({{"device", device.properties().name}, {"results", Json::array(winners)}}));
  tell("The winners are in " + *request.output + ". Name it in TEGULA_LIBRARY_TUNING to use them.");
  return 0;
}

}  // namespace tegula::tools
