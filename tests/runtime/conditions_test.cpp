// Declarations under `#if`, and macros that the host's compiler could see differently.
#include "base/files.hpp"
#include "constant_kernel.hpp"
#include "errors.hpp"

using namespace tegula::test;

namespace {

const std::string kPutBody = " void k(int* out) { tg::store(out, B); }\n";

std::string four_or_eight(const std::string& opening) {
  return opening + "\ntemplate <int B = 4>" + kPutBody + "#else\ntemplate <int B = 8>" + kPutBody + "#endif\n";
}

std::string default_in(const std::string& text) {
  return tg::Source::string(text).kernel("k").template_parameters.at(0).default_value;
}

}  // namespace

TEST_CASE("conditions: a default comes from the branch that is compiled") {
  CHECK(result_of({tg::Source::string(four_or_eight("#ifndef WIDE")), "k"}) == 4);
  for (const std::string opening :
       {"#if !defined(WIDE)", "#if 1", "#define A 2\n#if A * 3 + 1 == 7 && !B", "#define A\n#undef A\n#ifndef A",
        "#define A B\n#define B 0x10\n#if (A >> 2) == 4 ? 1 : 0", "#if 0\n#elif defined A || 010 == 8",
        "#if defined(__CUDA_ARCH__) || 1'000L > -1", "#if 0\n#define A\n#endif\n#ifndef A"}) {
    CAPTURE(opening);
    CHECK(default_in(four_or_eight(opening)) == "4");
  }
  for (const std::string opening : {"#ifdef WIDE", "#define WIDE\n#ifndef WIDE", "#if WIDE", "#if 2 < 1 || 2 <= 1",
                                    "#if TG_CPU && 0", "#if 1\n#elif 1\n#else\n#endif\n#if (0)"}) {
    CAPTURE(opening);
    CHECK(default_in(four_or_eight(opening)) == "8");
  }
  CHECK(default_in("#define W 4\ntemplate <int B = W>" + kPutBody + "#undef W\n#define W 8\n") == "4");
  CHECK(default_in("template <int B>" + kPutBody +
                   "#ifdef W\nTG_KERNEL(K, k, B = 8);\n#else\nTG_KERNEL(K, k, B = 4);\n#endif") == "4");
}

TEST_CASE("conditions: what only a compiler can decide is not guessed") {
  for (const std::string& text :
       {four_or_eight("#if TG_CPU"), four_or_eight("#ifdef __CUDA_ARCH__"), four_or_eight("#if -1 < 0U"),
        four_or_eight("#define F(x) x\n#if F(1)"), four_or_eight("#if 1 / 0"), four_or_eight("#if (1"),
        four_or_eight("#if TG_CPU\n#define A\n#endif\n#ifdef A"),
        "#if TG_CPU\ntemplate <int B = 4>\n#else\ntemplate <int B = 8>\n#endif\n" + kPutBody,
        "template <int B>" + kPutBody +
            "#if TG_CPU\nTG_KERNEL(K, k, B = 8);\n#else\nTG_KERNEL(K, k, B = 4);\n#endif"}) {
    CAPTURE(text);
    CHECK_ERROR(InvalidArgument, "`B` of k has no default", tg::DynamicKernel(tg::Source::string(text), "k"));
  }
  CHECK(result_of({tg::Source::string(four_or_eight("#if TG_CPU")), "k", {{"B", "5"}}}) == 5);
  const auto swapped = tg::Source::string(
      "#if TG_CPU\ntemplate <int A, int B> void k() {}\n#else\ntemplate <int B, int A> void k() {}\n#endif");
  CHECK_ERROR(InvalidArgument, "kernel.tg.hpp:2: the parameters of k depend on an #if", swapped.kernel("k"));
}

TEST_CASE("conditions: an embedded file cannot test a macro that the program might set") {
  const tg::detail::TemporaryFolder folder;
  folder.write("size.tg.hpp", "#pragma once\n#if !defined(SIZE)\n#define SIZE 1\n#endif\n");
  const auto embedded = [&](const std::string& before, const std::string& after = "") {
    return tg::embed({folder.write("k.tg.hpp", before + "\nvoid k() {}\nTG_KERNEL(K, k);\n" + after)}).code;
  };
  CHECK_ERROR(InvalidArgument, "k.tg.hpp:1: this tests the macro BLOCK_SIZE",
              embedded("#ifndef BLOCK_SIZE\n#define BLOCK_SIZE 128\n#endif"));
  CHECK_ERROR(InvalidArgument, "size.tg.hpp:2: this tests the macro SIZE", embedded("#include \"size.tg.hpp\""));
  CHECK_ERROR(InvalidArgument, "the macro FAST", embedded("#define MODE FAST\n#if MODE > 1\n#endif"));
  CHECK(has(embedded("#ifndef K_HPP\n#define K_HPP", "#endif"), "K_needs_tegula_embed"));
  CHECK(has(embedded("#undef FAST\n#if defined(FAST) || TG_CPU || __CUDA_ARCH__\n#endif"), "K_needs_tegula_embed"));
  CHECK(has(embedded("#define SIZE 2\n#if TG_CPU\n#include \"size.tg.hpp\"\n#endif"), "K_needs_tegula_embed"));
}
