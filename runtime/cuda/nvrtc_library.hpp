// NVRTC's library, which is found and opened only when something has to be compiled.
#pragma once
#include <nvrtc.h>

#include <string>
#include <vector>

// clang-format off
#define TG_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) \
  X(nvrtcGetProgramLog) X(nvrtcGetPTXSize) X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on

namespace tegula::detail {

struct Nvrtc {
  Nvrtc();
  explicit Nvrtc(const std::string& file);

  [[noreturn]] void refuse(const std::string& reason) const;
  void check(nvrtcResult status) const;

  std::string path;
  int version = 0;
  std::vector<int> architectures;
  nvrtcResult (*header_status)(nvrtcProgram) = nullptr;                // Since 12.8.
#define TG_MEMBER(function) decltype(&::function) function = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TG_NVRTC_FUNCTIONS(TG_MEMBER)
#undef TG_MEMBER
};

const Nvrtc& nvrtc();

/// Much of a compile holds one of NVRTC's global locks, so one library runs only two at once at full speed. A copy of
/// its file has locks of its own: it is loaded when every library so far is that busy, and stays, at about 100 MiB.
class Lease {
 public:
  explicit Lease(const Nvrtc& original);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  [[nodiscard]] const Nvrtc& library() const { return *library_; }

 private:
  const Nvrtc* library_;
  int seat_ = -1;
};

}  // namespace tegula::detail
