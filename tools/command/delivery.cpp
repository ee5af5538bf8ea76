#include "command/delivery.hpp"

#include "input/input_error.hpp"
#include "output/array_text.hpp"

namespace tegula::tools {

Delivery::Delivery(const Request& request, const KernelCall& call) : prints_(request.prints) {
  for (const std::string& parameter : prints_) call.index_of(parameter);
  for (const std::string& word : request.saves) {
    const auto [parameter, path] = split_assignment(word, "--save PARAM=FILE.npy");
    call.index_of(parameter);
    const Save& save = saves_.emplace_back(parameter, path);
    for (const Save& other : saves_) {
      if (&other != &save && other.file.replaces_the_same_as(save.file))
        throw InputError("--save names {} twice.", path);
    }
  }
}

void Delivery::launch_and_save(const DynamicKernel& kernel, const BoundCall& bound, const Stream& stream) {
  for (const Save& save : saves_) bound.require_array(save.parameter);
  for (const std::string& parameter : prints_) bound.require_array(parameter);
  kernel.launch(stream, bound.grid(kernel), bound.arguments());
  stream.sync();
  for (const std::string& parameter : prints_) printed_.push_back(bound.fetch(parameter));
  for (Save& save : saves_) save.file.stage(to_npy(bound.fetch(save.parameter)));
  for (Save& save : saves_) save.file.commit();
}

Json Delivery::print(const Results& results) const {
  std::vector<std::pair<std::string, Json>> fields;
  for (std::size_t i = 0; i < printed_.size(); ++i) {
    results.print(prints_[i] + " = " + to_text(printed_[i], prints_[i].size() + 3) + "\n");
    if (results.wants_json()) fields.emplace_back(prints_[i], to_json(printed_[i]));
  }
  return Json::object(fields);
}

}  // namespace tegula::tools
