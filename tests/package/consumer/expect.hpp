// The checks of the programs that guard the public API.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <tegula/error.hpp>

#define EXPECT(...) expect(__VA_ARGS__, __FILE__, __LINE__)

inline void expect(bool holds, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d failed\n", file, line);
  std::exit(1);
}

template <class Call>
bool throws(tegula::ErrorKind kind, Call call) {
  try {
    call();
  } catch (const tegula::Error& error) {
    return error.kind() == kind;
  }
  return false;
}
