#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "support/devices.hpp"

int main(int argc, char** argv) {
  const int status = doctest::Context(argc, argv).run();
  tegula::test::report_skips();
  return status;
}
