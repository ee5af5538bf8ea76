#pragma once
#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <tegula/error.hpp>

namespace tegula::test {

/// The message of the error that `call` must throw.
template <class Call>
std::string error_of(ErrorKind kind, Call call) {
  try {
    call();
  } catch (const Error& error) {
    CHECK_MESSAGE(error.kind() == kind, std::string(error.what()));
    return error.what();
  }
  FAIL_CHECK("no error was thrown");
  return "";
}

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace tegula::test

/// The statement throws an `Error` of this kind, whose message has `part` in it.
#define CHECK_ERROR(kind, part, ...)                                                                           \
  do {                                                                                                         \
    const std::string message = tegula::test::error_of(tegula::ErrorKind::kind, [&] { (void)(__VA_ARGS__); }); \
    CHECK_MESSAGE(tegula::test::has(message, part), message);                                                  \
  } while (false)
