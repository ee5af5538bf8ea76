#include "base/settings.hpp"

#include <cstdlib>
#include <tegula/cache.hpp>

#include "child.hpp"
#include "constant_kernel.hpp"
#include "errors.hpp"

using namespace tegula::test;
using namespace tegula::detail;

CHILD_CASE("reads settings") {
  for (const char* off : {"off", "OFF", "0", "false", "No"}) {
    CAPTURE(off);
    for (const char* name : {"TEGULA_CHECK", "TEGULA_CACHE", "TEGULA_LOG", "TEGULA_RECORD"}) ::setenv(name, off, 1);
    CHECK(!constant_kernel(1).options().check);
    CHECK(tg::cache_info().folder.empty());
    CHECK(!flag_setting("TEGULA_LOG"));
    CHECK(path_setting("TEGULA_RECORD").empty());
  }
  ::setenv("TEGULA_CHECK", "On", 1);
  CHECK(constant_kernel(1).options().check);
  ::setenv("TEGULA_CHECK", "BOUNDS", 1);
  CHECK(constant_kernel(1).options().check_bounds);
  ::setenv("TEGULA_CACHE_MIB", "10", 1);
  ::setenv("TEGULA_ROOT", "/a/build/of/the/users", 1);
  CHECK(tg::cache_info().limit_bytes == 10 << 20);

  for (const std::string mistake :
       {"TEGULA_CACHE_MIB=10G", "TEGULA_CACHE_MIB=0", "TEGULA_CXX_TIMEOUT=5m", "TEGULA_CHECK=bound", "TEGULA_SYNC=2",
        "TEGULA_RECORD=1", "TEGULA_CHEK=1", "TEGULA_SNYC=1", "TEGULA_CACHE_DIR=/tmp"}) {
    CAPTURE(mistake);
    const std::string name = mistake.substr(0, mistake.find('='));
    ::setenv(name.c_str(), mistake.substr(name.size() + 1).c_str(), 1);
    CHECK_ERROR(InvalidArgument, name, constant_kernel(1));
    CHECK_ERROR(InvalidArgument, name, tg::Stream());
    CHECK_ERROR(InvalidArgument, name, tg::cache_info());
    ::unsetenv(name.c_str());
  }
}

TEST_CASE("settings: each is understood or refused") { run_child("reads settings"); }
