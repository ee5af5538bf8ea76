#include "cards/fitting.hpp"

#include <algorithm>
#include <cstdlib>
#include <tegula/error.hpp>

#include "base/workers.hpp"
#include "cache/store.hpp"
#include "compile/multiprocessor.hpp"
#include "launch/specialisation.hpp"

namespace tegula::test {
namespace {

std::string misfit_of(const detail::NotedVariant& variant, int architecture) try {
  const detail::Instance& instance = variant.kernel.specialisation().instance;
  const auto code = detail::obtain_code(instance, {detail::TargetKind::Gpu, architecture}, variant.facts);
  const detail::Multiprocessor& limits = *detail::multiprocessor_of(architecture);
  const std::size_t shared = code->static_shared_bytes + code->dynamic_shared_bytes;
  if (shared > std::size_t{1024} * (limits.shared_kib - 1))
    return "needs " + std::to_string(shared >> 10) + " KiB of shared memory";
  if (instance.options.programs_per_multiprocessor * code->threads > 32 * limits.warps) return "needs too many threads";
  return code->spill_bytes == 0 ? "" : "spills " + std::to_string(code->spill_bytes) + " bytes";
} catch (const Error& error) {
  return error.what();
}

std::string misfit_of(const Fitting& fitting) {
  std::string all = fitting.name + " does not fit sm_" + std::to_string(fitting.architecture) + ":";
  // A sweep ends with its smallest tiles, which are the likeliest to fit and the quickest to compile.
  for (auto each = fitting.configurations.rbegin(); each != fitting.configurations.rend(); ++each) {
    const detail::NotedVariant& variant = *each;
    const std::string misfit = misfit_of(variant, fitting.architecture);
    if (misfit.empty()) return "";
    all += "\n  " + variant.kernel.name() + " " + detail::options_text(variant.kernel.options()) + " " + misfit;
  }
  return all;
}

}  // namespace

std::vector<int> cards_for_turn(std::size_t turn) {
  static const std::vector<int> known = toolchain().nvrtc_architectures;
  std::vector<int> cards = {86, 80, 120, 90, 100, 89};
  std::erase_if(cards, [](int architecture) { return std::ranges::count(known, architecture) == 0; });
  if (cards.empty() || std::getenv("TEGULA_TEST_EVERY_CARD") != nullptr) return cards;
  if (turn % kTurnsACard != 0) return {};
  return {cards[turn / kTurnsACard % cards.size()]};
}

std::vector<std::string> misfits_among(const std::vector<Fitting>& fittings) {
  std::vector<std::string> misfits(fittings.size());
  detail::Workers(fittings.size(), [&](std::size_t i) { misfits[i] = misfit_of(fittings[i]); }).wait();
  std::erase(misfits, "");
  return misfits;
}

}  // namespace tegula::test
