// Tegula as a guest in someone else's process.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <locale>
#include <thread>

#include "base/process.hpp"
#include "child.hpp"
#include "constant_kernel.hpp"
#include "errors.hpp"
#include "kernels/add.tg.hpp"
#include "support/devices.hpp"

using namespace tegula::test;
using namespace tegula::detail;

namespace {

struct GroupedDigits : std::numpunct<char> {
  [[nodiscard]] char do_thousands_sep() const override { return '.'; }
  [[nodiscard]] char do_decimal_point() const override { return ','; }
  [[nodiscard]] std::string do_grouping() const override { return "\3"; }
};

int run_forked(void (*body)()) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(30);
    body();
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

}  // namespace

CHILD_CASE("forks") {
  static const tg::Stream stream;
  static auto buffer = stream.alloc<int>(1);
  CHECK(result_of(constant_kernel(7)) == 7);
  CHECK(run_forked([] {
          const std::string launch =
              error_of(tg::ErrorKind::Unavailable, [] { constant_kernel(7).launch(stream, 1, {buffer}); });
          const std::string compile =
              error_of(tg::ErrorKind::Unavailable, [] { return constant_kernel(8).compile("cpu"); });
          buffer = {};
          ::_exit(has(launch, "fork") && has(compile, "fork") ? 0 : 1);
        }) == 0);
  CHECK(result_of(constant_kernel(7)) == 7);
}

CHILD_CASE("exits with statics and work in flight") {
  static tg::Buffer<float> early;
  static const VectorAdd<float> add({.BLOCK = 128});
  static const tg::Stream stream;
  early = stream.upload(std::vector<float>(1 << 16));
  for (int i = 0; i < 100; ++i) add(stream, 512, early, early, early, 1 << 16);
  CHECK(early.size() == 1 << 16);
}

CHILD_CASE("exits during a compile") {
  static std::atomic<bool> started = false;
  std::thread([] {
    try {
      static_cast<void>(tg::toolchain());
      for (int i = 0;; ++i) {
        started = true;
        static_cast<void>(constant_kernel(i).compile("sm_90"));
      }
    } catch (const tg::Error&) {  // The exit has begun.
    }
    ::pause();
  }).detach();
  while (!started) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  CHECK(started);
}

CHILD_CASE("has habits of its own") {
  std::signal(SIGCHLD, SIG_IGN);
  const std::string plain = constant_kernel(123456).source("sm_90");
  std::locale::global(std::locale(std::locale::classic(), new GroupedDigits));
  CHECK(constant_kernel(123456).source("sm_90") == plain);
  rlimit before{};
  rlimit after{};
  ::getrlimit(RLIMIT_STACK, &before);

  CHECK(result_of(constant_kernel(123456)) == 123456);
  CHECK_ERROR(Compile, ":1: error", result_of({tg::Source::string("void f(int*) { x; }"), "f"}));
  if (has_nvrtc()) CHECK(constant_kernel(123456).compile("sm_90").registers > 0);

  ::getrlimit(RLIMIT_STACK, &after);
  CHECK(after.rlim_cur == before.rlim_cur);
  CHECK((std::signal(SIGCHLD, SIG_DFL) == SIG_IGN));
  volatile float tiny = 0x1p-140F;
  CHECK(tiny * 0.5F != 0);
}

CHILD_CASE("lacks a tool") {
  const std::string expected = environment("EXPECTED");
  const std::string message = error_of(has(expected, "stopped") ? tg::ErrorKind::Compile : tg::ErrorKind::Unavailable,
                                       [] { return constant_kernel(9).compile(environment("ARCHITECTURE")); });
  CHECK_MESSAGE(has(message, expected), message);
}

CHILD_CASE("names a device") {
  CHECK_ERROR(InvalidArgument, "TEGULA_DEVICE: `tpu` is not a device", tg::Stream());
  ::setenv("TEGULA_DEVICE", "cpu", 1);
  CHECK(tg::Stream().device() == tg::Device::cpu());
  if (tg::Device::cuda_count() == 0) CHECK_ERROR(Unavailable, "", tg::Device::cuda());
}

CHILD_CASE("compiles") { CHECK(constant_kernel(10).compile("cpu").threads == 1); }

CHILD_CASE("records on a full disk") {
  const std::string path = environment("TEGULA_RECORD");
  constant_kernel(11).prepare(tg::Device::cpu());
  const std::string before = read_file(path, 1 << 20);
  const tg::DynamicKernel second = constant_kernel(12);
  ::setenv("TEGULA_RECORD", "", 1);
  second.prepare(tg::Device::cpu());
  ::setenv("TEGULA_RECORD", path.c_str(), 1);
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{before.size() + 10, RLIM_INFINITY};
  REQUIRE(::setrlimit(RLIMIT_FSIZE, &limit) == 0);
  CHECK_ERROR(File, "TEGULA_RECORD: cannot write", second.prepare(tg::Device::cpu()));
  CHECK(read_file(path, 1 << 20) == before);
}

TEST_CASE("process: a full disk leaves a recording as it was") {
  const TemporaryFolder folder;
  run_child("records on a full disk", {"TEGULA_RECORD=" + folder.path() + "/used.tgr"});
  CHECK(names_in(folder.path()).size() == 1);
}

TEST_CASE("process: an interrupt leaves no compiler running, and no folder") {
  const TemporaryFolder folder;
  // It interrupts the test's own child, once that is surely waiting for it.
  const std::string compiler =
      folder.write("c++", "#!/bin/sh\necho $$ > \"$0.pid\"\nsleep 1\nkill -INT $PPID\nsleep 60\n");
  ::chmod(compiler.c_str(), 0700);
  make_folders(folder.path() + "/tmp");
  CHECK(start_child("compiles", {"TEGULA_CXX=" + compiler, "TMPDIR=" + folder.path() + "/tmp"}).failed);
  const std::string process = "/proc/" + std::to_string(std::stoi(read_file(compiler + ".pid", 100)));
  const auto is_clean = [&] { return real_path(process + "/exe").empty() && names_in(folder.path() + "/tmp").empty(); };
  for (int i = 0; i < 1000 && !is_clean(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(is_clean());
}

TEST_CASE("process: a forked child gets an error, and the parent goes on") { run_child("forks"); }

TEST_CASE("process: an exit is clean, with statics, work in flight or a compile") {
  run_child("exits with statics and work in flight");
  if (has_nvrtc()) run_child("exits during a compile", {"TEGULA_CACHE=off"});
}

TEST_CASE("process: the locale and SIGCHLD do not matter, and limits and the floating-point mode stay") {
  run_child("has habits of its own", {"TEGULA_CACHE=off"});
}

TEST_CASE("process: a missing or stuck tool says what to do") {
  const TemporaryFolder folder;
  const std::string stuck = folder.write("stuck c++", "#!/bin/sh\nsleep 60\n");
  ::chmod(stuck.c_str(), 0700);
  run_child("lacks a tool", {"ARCHITECTURE=cpu", "PATH=" + folder.path(), "TEGULA_CXX=", "EXPECTED=Install g++"});
  run_child("lacks a tool",
            {"ARCHITECTURE=cpu", "TEGULA_CXX=" + stuck, "TEGULA_CXX_TIMEOUT=1", "EXPECTED=stopped after 1 s"});
  run_child("names a device", {"TEGULA_DEVICE=tpu"});
  if (!has_nvrtc()) return;
  run_child("lacks a tool", {"ARCHITECTURE=sm_90", "TEGULA_NVRTC=" + stuck, "EXPECTED=Set TEGULA_NVRTC"});
  run_child("lacks a tool", {"ARCHITECTURE=sm_90", "TEGULA_NVRTC=/none", "EXPECTED=NVRTC is not at /none"});
}

TEST_CASE("process: a hundred compiles at once take no more threads than there are processors") {
  std::atomic<int> running = 0;
  std::vector<std::jthread> threads;
  threads.reserve(100);
  for (int i = 0; i < 100; ++i) {
    threads.emplace_back([&] {
      run_compile([&] {
        CHECK(++running <= processor_count());
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        --running;
      });
    });
  }
}

TEST_CASE("process: modules of one name keep their own tables, and deep stacks do not overflow") {
  for (const int value : {3, 4}) {
    const std::string text = "inline int pick(int i) { static constexpr int kTable[] = {0, " + std::to_string(value) +
                             R"(}; return kTable[i]; }
      void f(int* out) {
        volatile int deep[3'000'000];
        for (int i = 0; i < 3'000'000; i += 1000) deep[i] = 1;
        tg::store(out, pick(deep[5000]));
      })";
    CHECK(result_of({tg::Source::string(text), "f"}) == value);
  }
}
