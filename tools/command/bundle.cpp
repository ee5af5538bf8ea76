#include <cctype>
#include <filesystem>
#include <tegula/bundle.hpp>

#include "command/commands.hpp"
#include "command/kernel_call.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::tools {
namespace {

void list_variants(const Bundle& bundle, Results& results) {
  std::string text;
  std::vector<Json> items;
  for (const BundledVariant& variant : bundle.variants()) {
    text += fmt::format("{} for {} ({}): {} bytes\n", variant.kernel, variant.architecture, variant.assumptions,
                        variant.bytes);
    items.push_back(Json::object({{"kernel", variant.kernel},
                                  {"architecture", variant.architecture},
                                  {"assumptions", variant.assumptions},
                                  {"bytes", variant.bytes}}));
  }
  results.print(text);
  results.save(Json::array(items));
}

Words architectures(const Request& request) {
  if (request.architecture) return split_list(*request.architecture);
  const Device device = request.chosen_device();
  return {device.is_cuda() ? fmt::format("sm_{}", device.properties().architecture) : "cpu"};
}

std::string symbol_for(const std::filesystem::path& output) {
  std::string symbol = "tegula_bundle_" + output.stem().string();
  for (char& c : symbol) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  return symbol;
}

// Gives the files that were read.
Words gather(const Request& request, BundleBuilder& builder) {
  Words inputs;
  if (!request.words.empty()) {
    const KernelCall call(request);
    for (const DynamicKernel& kernel : call.candidates()) builder.add(kernel, call.stand_ins());
    inputs = request.words;
  }
  for (const std::string& list : request.lists) {
    for (const std::string& file : builder.add_file(list, request.include_folders)) inputs.push_back(file);
  }
  return inputs;
}

}  // namespace

int bundle_command(const Request& request) {
  Results results(request.json);
  if (request.show) {
    list_variants(Bundle::open(*request.show), results);
    return 0;
  }
  if (request.words.empty() && request.lists.empty()) throw InputError("bundle needs FILE KERNEL, or --from FILE.");
  if (!request.output) throw InputError("bundle needs -o FILE.");
  OutputFile file(*request.output);
  BundleBuilder builder;
  for (const std::string& input : gather(request, builder)) {
    std::error_code ignored;
    if (std::filesystem::equivalent(input, *request.output, ignored)) throw InputError("-o would overwrite {}.", input);
  }
  const Bundle bundle = builder.build(architectures(request));
  file.write(request.output->ends_with(".cpp") ? bundle.linkable_source(symbol_for(*request.output)) : bundle.bytes());
  if (!file.is_standard_output()) list_variants(bundle, results);
  return 0;
}

}  // namespace tegula::tools
