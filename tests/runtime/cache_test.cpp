#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/digest.hpp"
#include "cache/disk.hpp"
#include "child.hpp"
#include "constant_kernel.hpp"
#include "errors.hpp"
#include "support/devices.hpp"
#include "support/random.hpp"

using namespace tegula::test;
using namespace tegula::detail;

namespace {

// Points this process, and so its children, at an empty cache.
struct EmptyCache {
  EmptyCache() { ::setenv("TEGULA_CACHE", folder.c_str(), 1); }
  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;
  ~EmptyCache() { ::setenv("TEGULA_CACHE", before.c_str(), 1); }

  [[nodiscard]] std::string only_entry() const {
    REQUIRE(tg::cache_info().entries == 1);
    for (const std::string& name : names_in(folder)) {
      if (name.ends_with(".tgc")) return folder + "/" + name;
    }
    return "";
  }

  const std::string before = environment("TEGULA_CACHE");
  const TemporaryFolder parent;
  const std::string folder = parent.path() + "/new/cache";
};

tg::Code code_of(const std::string& binary) {
  tg::Code code;
  code.binary = binary;
  return code;
}

std::string origin_in_child(std::vector<std::string> settings = {}) {
  settings.emplace_back("TEGULA_LOG=1");
  const std::string output = run_child("runs a kernel", settings);
  return has(output, "tegula: compiled constant<VALUE=7>") ? "compiled"
         : has(output, "tegula: cached")                   ? "cached"
                                                           : output;
}

}  // namespace

CHILD_CASE("runs a kernel") { CHECK(result_of(constant_kernel(7)) == 7); }

CHILD_CASE("reads GPU code") {
  CHECK(!constant_kernel(7).compile("sm_90").binary.empty());
  CHECK(has(read_file("/proc/self/maps", 1 << 24), "libnvrtc") == (tg::compile_counts().compiled != 0));
}

CHILD_CASE("is killed while it writes") {
  const tg::Code code = code_of(std::string(1 << 20, 'x'));
  std::thread([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    ::kill(::getpid(), SIGKILL);
  }).detach();
  for (;;) write_cached(digest_of("large"), code);
}

TEST_CASE_FIXTURE(EmptyCache, "cache: a second process compiles nothing, and damage costs one compile") {
  CHECK(origin_in_child() == "compiled");
  CHECK(origin_in_child() == "cached");
  struct stat status {};
  CHECK((::stat(folder.c_str(), &status) == 0 && (status.st_mode & 0777) == 0700));
  REQUIRE(::truncate(only_entry().c_str(), 5000) == 0);
  CHECK(origin_in_child() == "compiled");
  CHECK(origin_in_child() == "cached");
  CHECK(origin_in_child({"TEGULA_CACHE=off"}) == "compiled");
  CHECK(origin_in_child({"TEGULA_CACHE=", "XDG_CACHE_HOME=", "HOME=/proc/no such home"}) == "compiled");
}

TEST_CASE_FIXTURE(EmptyCache, "cache: a warm start does not load NVRTC") {
  if (!has_nvrtc()) return;
  CHECK(has(run_child("reads GPU code", {"TEGULA_LOG=1"}), "compiled"));
  CHECK(has(run_child("reads GPU code", {"TEGULA_LOG=1"}), "cached"));
}

TEST_CASE_FIXTURE(EmptyCache, "cache: a changed helper, option or architecture is compiled again") {
  const std::string path =
      parent.write("main.tg.hpp", "#include \"helper.tg.hpp\"\nvoid f(int* out) { tg::store(out, kValue); }");
  for (const int value : {1, 2}) {
    parent.write("helper.tg.hpp", "constexpr int kValue = " + std::to_string(value) + ";");
    CHECK(result_of({tg::Source::file(path), "f"}) == value);
  }
  if (!has_nvrtc()) return;
  const tg::DynamicKernel kernel(tg::Source::file(path), "f");
  CHECK(kernel.compile("sm_80").architecture == "sm_80");
  CHECK(kernel.compile("sm_90").architecture == "sm_90a");
  CHECK(kernel.with({}, {.warps = 8}).compile("sm_90").threads == 256);
  CHECK(tg::cache_info().entries == 5);
}

TEST_CASE_FIXTURE(EmptyCache, "cache: a plan comes back whole") {
  tg::Code code = code_of("machine code");
  const tg::AccessPlan access{1, "f.tg.hpp", 2, {64, 32}, 2, 1, 8, 3, tg::AccessPlan::Limit::Stride, "x", 77, 0};
  // Each member is given in order, and none has its default.
  code.plan = {tg::Plan::Origin::Trace,
               8,
               2,
               true,
               true,
               true,
               true,
               true,
               true,
               true,
               {access},
               {{3, {16, 8}, 5}},
               {{{4, 5}, 48}},
               {6},
               {7},
               {96, 208},
               {{6, 1}, {7, 0}},
               {"a reason"},
               tg::Plan::Role::Consumer,
               {{4096, 2, 1, true, true, true, 4}},
               3,
               2,
               232,
               40,
               {9},
               true};
  write_cached(digest_of("key"), code);
  CHECK(read_cached(digest_of("key")).value_or(tg::Code()).plan == code.plan);
}

TEST_CASE_FIXTURE(EmptyCache, "cache: any changed byte or other entry's name is a miss") {
  const std::string key = digest_of("key");
  write_cached(key, code_of("machine code"));
  const std::string path = only_entry();
  const std::string sound = read_file(path, 1 << 20);
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string damaged = sound;
    damaged[i] ^= 1;
    write_file(path, i % 2 == 0 ? damaged : sound.substr(0, i));
    REQUIRE(!read_cached(key));
  }
  write_file(path, sound);
  CHECK(read_cached(key).value_or(tg::Code()).binary == "machine code");
  write_file(folder + "/" + digest_of("other") + ".tgc", sound);
  CHECK(!read_cached(digest_of("other")));
}

TEST_CASE_FIXTURE(EmptyCache, "cache: a folder that others can write to is ignored") {
  write_cached(digest_of("key"), {});
  ::chmod(folder.c_str(), 0770);
  CHECK(!read_cached(digest_of("key")));
  write_cached(digest_of("other"), {});
  CHECK(tg::cache_info().entries == 1);
  CHECK(has(tg::cache_info().problem, "others can write"));
}

TEST_CASE_FIXTURE(EmptyCache, "cache: it keeps under its cap, drops the least recently used, and clears only its own") {
  ::setenv("TEGULA_CACHE_MIB", "1", 1);
  for (int i = 0; i < 60; ++i) {
    write_cached(digest_of(std::to_string(i)), code_of(std::string(50'000, 'x')));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));  // File times are coarse.
    REQUIRE(read_cached(digest_of("0")));
    REQUIRE(tg::cache_info().bytes <= 1 << 20);
  }
  ::unsetenv("TEGULA_CACHE_MIB");
  CHECK(!read_cached(digest_of("1")));
  write_file(folder + "/notes.txt", "mine");
  CHECK(tg::clear_cache() >= 15);
  CHECK(tg::cache_info().bytes == 0);
  CHECK(is_file(folder + "/notes.txt"));
}

TEST_CASE_FIXTURE(EmptyCache, "cache: 16 processes share it, among kills and damage") {
  std::atomic<int> running = 16;
  std::vector<std::jthread> children;
  children.reserve(20);
  for (int i = 0; i < 16; ++i) {
    children.emplace_back([&, i] {
      std::this_thread::sleep_for(std::chrono::milliseconds(i < 6 ? 0 : 150 * i));
      run_child("runs a kernel");
      --running;
    });
  }
  for (int i = 0; i < 4; ++i) children.emplace_back([] { CHECK(start_child("is killed while it writes").failed); });
  Random random(6);
  for (int damaged = 0; running > 0; std::this_thread::sleep_for(std::chrono::milliseconds(400))) {
    for (const std::string& name : names_in(folder)) {
      if (!name.ends_with(".tgc") || name.starts_with(digest_of("large")) || ++damaged > 3) continue;
      CHECK(::truncate((folder + "/" + name).c_str(), random.integer(0, 9000)) == 0);
    }
  }
  children.clear();
  CHECK(read_cached(digest_of("large")).value_or(code_of(std::string(1 << 20, 'x'))).binary ==
        std::string(1 << 20, 'x'));
}
