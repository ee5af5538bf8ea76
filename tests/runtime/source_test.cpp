#include "base/files.hpp"
#include "constant_kernel.hpp"
#include "errors.hpp"
#include "support/devices.hpp"

using namespace tegula::test;
using Names = std::vector<std::string>;

TEST_CASE("source: declarations are read through comments, attributes, defaults and namespaces") {
  const auto source = tg::Source::string(R"text(
    // void in_comment(int x);
    const char* kText = R"x(void in_string(int x); })x";
    struct Helper { void member(int y) {} };
    #if 0
    void dead(int z) {
    #endif
    namespace a { inline namespace b { namespace {
    template <typename T = float, int N = (1 > 2 ? 1 : 1'024), Pair<int, 2>::Type M = N << 1>
      requires requires(T t) { t + t; }
    [[gnu::hot]] static void scale(const T* __restrict__ in /* ), */, [[maybe_unused]] Pair<T, 3> pair,
                                   unsigned long, const Helper, int count = f(1, 2)) { if (N) { } }
    }}}
    namespace c { auto scale(void) -> void {} inline int helper() { return 0; } }
    template <int BLOCK = 1, bool FAST> void later(int);
    template <int BLOCK, bool FAST> void later(int size) {}
    TG_KERNEL(Later, later, BLOCK = 1 << 4, FAST = true);
  )text");
  REQUIRE(source.kernels().size() == 3);
  const tg::Declaration& scale = source.kernel("b::scale");
  CHECK(scale.name == "a::b::scale");
  CHECK(scale.parameter_names == Names{"in", "pair", "arg2", "arg3", "count"});
  CHECK(scale.parameter_types[1] == "Pair<T, 3>");
  REQUIRE(scale.template_parameters.size() == 3);
  CHECK(scale.template_parameters[0].type.empty());
  CHECK(tg::DynamicKernel(source, "b::scale", {{"N", "8"}}).name() == "a::b::scale<float, N=8, M=8 << 1>");
  CHECK(source.kernel("::c::scale").parameter_names.empty());
  CHECK(source.kernel("later").parameter_names == Names{"size"});
  CHECK(tg::DynamicKernel(source, "later").name() == "later<BLOCK=1 << 4, FAST=true>");
  CHECK_ERROR(InvalidArgument, "ambiguous", source.kernel("scale"));
  CHECK_ERROR(InvalidArgument, "It has: a::b::scale, c::scale, later", source.kernel("cale"));
  CHECK(tg::Source::string("void\xc2\xa0pasted(int) {}").kernels().size() == 1);
}

TEST_CASE("source: a template argument is one value, and stays text") {
  const auto source = tg::Source::string("template <class T, int N = 1> void f(T*) {}");
  const auto with = [&](const std::vector<tg::TemplateArgument>& arguments) {
    return tg::DynamicKernel(source, "f", arguments);
  };
  CHECK(with({{"N", "-3"}, {"T", "unsigned char"}}).name() == "f<unsigned char, N=-3>");
  for (const char* value :
       {"", "1, 2", "1>(0); int x = <1", "1\n#include \"x\"", "1 /*", "1 // x", "\"1\"", "a b", "1\\"}) {
    CHECK_ERROR(InvalidArgument, "not one literal", with({{"T", "int"}, {"N", value}}));
  }
  CHECK_ERROR(InvalidArgument, "`T` of f has no default", with({}));
  CHECK_ERROR(InvalidArgument, "no template parameter `M`. It has T, N", with({{"M", "1"}}));
  CHECK_ERROR(InvalidArgument, "twice", with({{"T", "int"}, {"T", "int"}}));
}

TEST_CASE("source: enumerators and defaults resolve in the kernel's namespace, and arguments are checked") {
  const auto source = tg::Source::string(R"(namespace n {
    enum class Sign { kPlus = 1, kMinus = -1 };
    constexpr int kBase = 20;
    template <Sign SIGN, int A = kBase, int B = A + 1> void f(int* out) { tg::store(out, int(SIGN) * B * 2); }
  })");
  const tg::DynamicKernel kernel(source, "f", {{"SIGN", "kMinus"}});
  CHECK(result_of(kernel) == -42);
  CHECK(kernel.with({{"A", "5"}}, {}).name() == "n::f<SIGN=kMinus, A=5, B=5 + 1>");
  const tg::Stream stream(tg::Device::cpu());
  CHECK_ERROR(InvalidArgument, "takes 1 arguments (out), but was given 2", kernel.launch(stream, 1, {1, 2}));
  CHECK_ERROR(InvalidArgument, "a pointer to int32_t, but was given 1", kernel.launch(stream, 1, {1}));
  const auto floats = stream.alloc<float>(2);
  CHECK_ERROR(InvalidArgument, "given a pointer to float", kernel.launch(stream, 1, {floats}));
  CHECK_ERROR(InvalidArgument, "not a multiple of 4",
              kernel.launch(stream, 1, {floats.as<char>().subspan(1).as<int>()}));
}

TEST_CASE("source: files as people save them, with includes, in folders with odd names") {
  const tg::detail::TemporaryFolder folder;
  const std::string odd = "a \"b\" \\ \xd0\xb6/";
  folder.write("far/base.tg.hpp", "#pragma once\n#include <cstdint>\nconstexpr std::int32_t kBase = 40; // \\");
  folder.write(odd + "left.tg.hpp", "#pragma once\n#include <base.tg.hpp>\n#include \"main.tg.hpp\"\n");
  const std::string path = folder.write(odd + "main.tg.hpp",
                                        "\xef\xbb\xbf#pragma once\r\n// \xe6\x97\xa5\xe6\x9c\xac\r\n"
                                        "#ifdef NEVER\r\n#include \"left.tg.hpp\"\r\n#include <vector>\r\n#endif\r\n"
                                        "  #  include \"left.tg.hpp\" // again\r\n#include <base.tg.hpp>\r\n"
                                        "void line(int* out) { tg::store(out, kBase + __LINE__); }");
  const auto source = tg::Source::file(path, {folder.path() + "/far"});
  CHECK(source.files().size() == 3);
  for (const tg::Device device : every_device(Simulators::Absent)) CHECK(result_of({source, "line"}, device) == 49);
  if (has_nvrtc()) CHECK(tg::DynamicKernel(source, "line", {}, {.line_info = true}).compile("sm_90").registers > 0);

  CHECK_ERROR(File, "left.tg.hpp:2: cannot find base.tg.hpp", tg::embed({folder.path() + "/" + odd + "left.tg.hpp"}));
  CHECK_ERROR(File, "No such file", tg::Source::file(folder.path() + "/none"));
  CHECK_ERROR(File, "Is a directory", tg::Source::file(folder.path()));
  CHECK_ERROR(File, "limit of 16 MiB", tg::Source::file("/dev/zero"));
  CHECK_ERROR(File, "UTF-16", tg::Source::string(std::string("v\0o\0", 4)));
}

TEST_CASE("source: a mistake is reported at the user's line, in a screenful") {
  struct Mistake {
    const char *line, *words;
  };
  Names architectures = {"cpu"};
  if (has_nvrtc()) architectures.emplace_back("sm_90");
  for (const std::string& architecture : architectures) {
    for (const Mistake mistake : {Mistake{"tg::store(out, missing);", "missing"},
                                  {"tg::store(out + tg::arange<0, 4>(), tg::arange<0, 8>());", "broadcast"},
                                  {"#include <vector>", "only standard headers"}}) {
      const std::string text = std::string("template <int N> void helper(int* out) {\n\n") + mistake.line +
                               "\n}\nvoid f(int* out) { helper<1>(out); }";
      const tg::DynamicKernel kernel(tg::Source::string(text, "my (1): kernel.tg.hpp"), "f");
      const std::string message = error_of(tg::ErrorKind::Compile, [&] { return kernel.compile(architecture); });
      CAPTURE(message);
      CHECK(message.starts_with("my (1): kernel.tg.hpp:3: error: "));
      CHECK(has(message, mistake.words));
      CHECK(!has(message, "tegula/"));
      CHECK(message.size() < 1500);
    }
  }
}

TEST_CASE("source: a GPU compile refuses a plain store, and a constant that does not fit") {
  if (!has_nvrtc()) return;
  const auto source = tg::Source::string("template <short N> void f(int* out) {\n  out[1] = N;\n}");
  CHECK_ERROR(Compile, "kernel.tg.hpp:2: error: memory is written through a plain pointer",
              tg::DynamicKernel(source, "f", {{"N", "1"}}).compile("sm_90"));
  CHECK_ERROR(Compile, "kernel.tg.hpp:1: error", tg::DynamicKernel(source, "f", {{"N", "70000"}}).compile("sm_90"));
}

TEST_CASE("source: a kernel whose registers spill gets more warps") {
  if (!has_nvrtc()) return;
  const auto source = tg::Source::string(
      "void f(double* x) { auto p = x + tg::arange<0, 16384>(); auto t = tg::load(p); tg::store(p, t + tg::load(p + "
      "16)); }");
  CHECK(tg::DynamicKernel(source, "f", {}, {.warps = 4}).compile("sm_90").spill_bytes > 0);
  CHECK(tg::DynamicKernel(source, "f").compile("sm_90").threads > 128);
}

TEST_CASE("source: with avoid_spills, a limit on registers yields to a kernel that needs more") {
  if (!has_nvrtc()) return;
  const auto source = tg::Source::string(
      "void f(float* x) { auto p = x + tg::arange<0, 16384>(); auto t = tg::load(p); tg::store(p, t / tg::sum(t)); }");
  tg::Options options{.warps = 8, .programs_per_multiprocessor = 4};
  CHECK(tg::DynamicKernel(source, "f", {}, options).compile("sm_90").spill_bytes > 0);
  options.avoid_spills = true;
  const tg::Code code = tg::DynamicKernel(source, "f", {}, options).compile("sm_90");
  CHECK(code.spill_bytes == 0);
  CHECK(code.threads == 256);
  CHECK(code.registers <= 128);  // It still keeps what it can of the limit.
}

TEST_CASE("source: two different kernels of one name cannot be embedded together") {
  const std::string one = "tests/runtime/names/one/put.tg.hpp";
  CHECK_ERROR(InvalidArgument, "two/put.tg.hpp:5: TG_KERNEL(Put) has the name of a different kernel, at " + one,
              tg::embed({one, "tests/runtime/names/two/put.tg.hpp"}));
  const tg::detail::TemporaryFolder folder;
  CHECK(tg::embed({one, folder.write("put.tg.hpp", tg::detail::read_file(one, 1000))}).files.size() == 2);
}
