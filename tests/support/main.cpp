#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "support/devices.hpp"

// The sanitizer guesses the extent of a loaded module's thread_local storage, and LeakSanitizer crashes on a wrong
// guess.
extern "C" const char* __asan_default_options() { return "intercept_tls_get_addr=0"; }

int main(int argc, char** argv) {
  const int status = doctest::Context(argc, argv).run();
  tegula::test::report_skips();
  return status;
}
