// tegula_fits FILE...: checks on each card the kernels of kernel files, and the user's kernels in recordings.
#include <algorithm>
#include <cstdio>
#include <map>
#include <tegula/error.hpp>

#include "base/files.hpp"
#include "bundle/recording.hpp"
#include "cards/fitting.hpp"
#include "launch/specialisation.hpp"

namespace tegula::test {
namespace {

using Configurations = std::map<std::string, std::vector<detail::NotedVariant>>;

void add_aligned(const DynamicKernel& kernel, Configurations& kernels) {
  const detail::Facts aligned = kernel.specialisation().facts_for({detail::TargetKind::Gpu}, {});
  kernels[kernel.declaration().name].push_back({kernel, aligned, {}});
}

// With its default constants, for each of the two commonest element types. A function that lacks a default, or takes
// `auto` or a tile, is a helper.
void add_declared(const Source& source, const Declaration& function, Configurations& kernels) {
  const auto is_unknown = [](const TemplateParameter& each) {
    return !each.type.empty() && each.default_value.empty();
  };
  const auto is_generic = [](const std::string& type) {
    return type.find("auto") != std::string::npos || type.find("Tile<") != std::string::npos;
  };
  if (function.name.starts_with("tegula::") || std::ranges::any_of(function.template_parameters, is_unknown) ||
      std::ranges::any_of(function.parameter_types, is_generic))
    return;
  for (const char* type : {"bf16", "float"}) {
    std::vector<TemplateArgument> types;
    for (const TemplateParameter& each : function.template_parameters) {
      if (each.type.empty()) types.push_back({each.name, type});
    }
    add_aligned(DynamicKernel(source, function.name, types), kernels);
    if (types.empty()) return;
  }
}

void add_file(const std::string& path, Configurations& kernels) {
  const std::string bytes = detail::read_file(path, std::size_t{1} << 30);
  if (detail::is_recording(bytes)) {
    for (detail::RecordedUse& use : detail::read_recording(bytes, path)) {
      if (use.architectures.empty() && !use.instance.is_checked())
        add_aligned(DynamicKernel(std::make_shared<detail::Specialisation>(std::move(use.instance))), kernels);
    }
    return;
  }
  const Source source = Source::file(path);
  for (const Declaration& function : source.kernels()) add_declared(source, function, kernels);
}

int check_files(const std::vector<std::string>& paths) {
  Configurations kernels;
  for (const std::string& path : paths) add_file(path, kernels);
  std::vector<Fitting> fittings;
  std::size_t turn =
      kernels.empty() ? 0 : kTurnsACard * kernels.begin()->first.size();  // So that pages start on different cards.
  for (const auto& [name, configurations] : kernels) {
    for (const int architecture : cards_for_turn(turn++)) fittings.push_back({name, architecture, configurations});
  }
  const std::vector<std::string> misfits = misfits_among(fittings);
  for (const std::string& misfit : misfits) std::puts(misfit.c_str());
  std::printf("%zu of %zu kernels on cards fit\n", fittings.size() - misfits.size(), fittings.size());
  return misfits.empty() ? 0 : 1;
}

}  // namespace
}  // namespace tegula::test

int main(int count, char** words) try {
  return tegula::test::check_files({words + 1, words + count});
} catch (const tegula::Error& error) {
  std::puts(error.what());
  return 1;
}
