// A checked kernel with a fault on each line.
#pragma once
#include <doctest/doctest.h>

#include <tegula/tegula.hpp>

#include "runtime/errors.hpp"
#include "text.hpp"

namespace tegula::test {

/// Statements that share one compile. Each is on the line of its number, and the last argument picks one.
class Faults {
 public:
  Faults(const std::string& statements, const Options& options)
      : kernel_(Source::string(source_of(statements), "faults.tg.hpp"), "faults", {}, options) {}

  void run(const Stream& stream, int line, Grid grid, PointerParameter<const int> x, PointerParameter<int> out,
           int n = 0) const {
    // Both numbers are odd, so that a GPU needs one variant.
    kernel_.launch(stream, grid, {x, out, 2 * n + 3, 2 * line + 3});
  }

  /// The launch must fail at that line, with each part in its message.
  void expect(const std::vector<std::string>& parts, const Stream& stream, int line, Grid grid,
              PointerParameter<const int> x, PointerParameter<int> out, int n = 0) const {
    const std::string message = error_of(ErrorKind::Check, [&] { run(stream, line, grid, x, out, n); });
    CHECK_MESSAGE(message.starts_with(text("faults.tg.hpp:", line, ": ")), message);
    for (const std::string& part : parts) CHECK_MESSAGE(has(message, part), text(part, " is not in: ", message));
  }

  [[nodiscard]] const DynamicKernel& kernel() const { return kernel_; }

 private:
  static std::string source_of(std::string statements) {
    std::string source = kKernelHeading + R"(void faults(const int* x, int* out, int odd_n, int odd_line) {
      const int n = (odd_n - 3) / 2, line = (odd_line - 3) / 2;
      const auto j = arange<0, 128>();
      const auto i = program_id(0) * 128 + j;
#line 0)";
    for (std::size_t start = 0, end = 0; (end = statements.find('\n', start)) != std::string::npos; start = end + 1) {
      source += "\nif (line == __LINE__) { " + statements.substr(start, end - start) + " }";
    }
    return source.replace(source.find("#line 0\n"), 8, "#line 1\n") + "\n}\n";
  }

  DynamicKernel kernel_;
};

}  // namespace tegula::test
