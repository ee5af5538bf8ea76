#include <deque>

#include "command/bound_call.hpp"
#include "input/input_error.hpp"
#include "output/array_text.hpp"
#include "output/console.hpp"

namespace tegula::tools {
namespace {

struct Save {
  Save(std::string name, const std::string& path) : parameter(std::move(name)), file(path) {}

  std::string parameter;
  OutputFile file;
};

std::deque<Save> saves_of(const Request& request, const KernelCall& call) {
  std::deque<Save> saves;
  for (const std::string& word : request.saves) {
    const auto [parameter, path] = split_assignment(word, "--save PARAM=FILE.npy");
    call.index_of(parameter);
    const Save& save = saves.emplace_back(parameter, path);
    for (const Save& other : saves) {
      if (&other != &save && other.file.replaces_the_same_as(save.file))
        throw InputError("--save names {} twice.", path);
    }
  }
  return saves;
}

}  // namespace

int run_command(const Request& request) {
  const KernelCall call(request);
  const DynamicKernel& kernel = call.single();
  call.require_complete();
  std::deque<Save> saves = saves_of(request, call);
  for (const std::string& parameter : request.prints) call.index_of(parameter);
  Results results(request.json);

  const Stream stream(request.chosen_device());
  const BoundCall bound(call, call.candidates(), stream);
  for (const Save& save : saves) bound.require_array(save.parameter);
  for (const std::string& parameter : request.prints) bound.require_array(parameter);
  const Grid grid = bound.grid(kernel);
  kernel.launch(stream, grid, bound.arguments());
  stream.sync();

  for (Save& save : saves) save.file.stage(to_npy(bound.fetch(save.parameter)));
  std::vector<std::pair<std::string, Json>> printed;
  for (const std::string& parameter : request.prints) {
    const NpyArray array = bound.fetch(parameter);
    results.print(parameter + " = " + to_text(array, parameter.size() + 3) + "\n");
    if (results.wants_json()) printed.emplace_back(parameter, to_json(array));
  }
  results.save(Json::object({{"kernel", kernel.name()},
                             {"device", stream.device().properties().name},
                             {"grid", Json::array({grid.x, grid.y, grid.z})},
                             {"printed", Json::object(printed)}}));
  for (Save& save : saves) save.file.commit();
  if (saves.empty() && request.prints.empty() && !results.wants_json()) {
    tell(fmt::format("{} ran on {}. --print PARAM and --save PARAM=FILE.npy show its results.", kernel.name(),
                     stream.device().name()));
  }
  return 0;
}

}  // namespace tegula::tools
