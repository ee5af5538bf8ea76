#include <chrono>
#include <tegula/report.hpp>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/settings.hpp"
#include "cpu/command.hpp"

namespace tegula {
namespace {

constexpr std::chrono::seconds kPatience{120};

std::string find_disassembler() {
  if (const std::string named = detail::path_setting("TEGULA_NVDISASM"); !named.empty())
    return detail::find_program(named);
  if (std::string on_path = detail::find_program("nvdisasm"); !on_path.empty()) return on_path;
  const std::string beside_nvrtc = detail::folder_of(toolchain().nvrtc_path);
  for (const char* way : {"../bin/", "../../../bin/"}) {
    if (std::string found = detail::find_program(beside_nvrtc + way + "nvdisasm");
        !beside_nvrtc.empty() && !found.empty())
      return found;
  }
  return {};
}

}  // namespace

std::string disassemble(const Code& code) {
  if (!code.architecture.starts_with("sm_")) {
    detail::fail(ErrorKind::InvalidArgument, "only a CUBIN can be disassembled, and this code is for {}.",
                 code.architecture);
  }
  const std::string program = find_disassembler();
  if (program.empty()) {
    detail::fail(ErrorKind::Unavailable,
                 "SASS needs the CUDA Toolkit's nvdisasm, which was not found. Put it on the PATH, or its path in "
                 "TEGULA_NVDISASM. PTX needs no other tool.");
  }
  const detail::TemporaryFolder folder;
  const std::string cubin = folder.write("kernel.cubin", code.binary);
  detail::Outcome outcome =
      detail::run_command({program, "--print-code", "--print-line-info-inline", cubin}, {}, kPatience);
  if (outcome.failed || outcome.timed_out) {
    detail::fail(ErrorKind::Unavailable, "{} failed; it may be older than NVRTC.\n{}", program,
                 detail::shortened(outcome.output, 1000));
  }
  return std::move(outcome.output);
}

}  // namespace tegula
