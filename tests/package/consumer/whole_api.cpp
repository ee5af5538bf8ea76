// Uses all of <tegula/tegula.hpp> as a program would. A change that needs an edit here breaks someone's code.
#include <tegula/tegula.hpp>

#include "expect.hpp"
#include "scale.tg.hpp"

TG_INLINE(inline void set_all(tg::Tiled<float, 4, 4> t, float value) {
  tg::store(t, 0, 0, tg::full<float, 4, 4>(value));
})
TG_KERNEL(SetAll, set_all);

namespace {

using Floats = std::vector<float>;

void devices() {
  const tg::Device cpu = tg::Device::cpu();
  EXPECT(tg::Device::all().back() == tg::Device::parse("cpu") && !cpu.is_cuda() && cpu.index() == 0 &&
         cpu.name() == "cpu");
  EXPECT(cpu.properties().multiprocessors > 0 && tg::Device().properties().memory_bytes > 0);
  EXPECT(!tg::toolchain().host_compiler.empty() && !tg::toolchain().tegula_version.empty());
  if (tg::Device::cuda_count() == 0) {
    EXPECT(throws(tg::ErrorKind::Unavailable, [] { return tg::Device::cuda(0); }));
    EXPECT(throws(tg::ErrorKind::Unavailable, [] { return tg::Stream::borrow(nullptr); }));
  }
  cpu.trim();
}

void memory(const tg::Stream& stream) {
  tg::Buffer<float> x = stream.alloc<float>(4);
  const tg::Buffer<float> pinned = stream.alloc_pinned<float>(4);
  const tg::Buffer<float> managed = stream.alloc_managed<float>(4);
  const tg::Span<const float> tail = x.subspan(2);
  const tg::Pointer<float> pointer = x;
  stream.upload(x, Floats{1, 2, 3, 4});
  stream.advise(managed, tg::Advice::ReadMostly);
  stream.prefetch(managed, stream.device());
  stream.fill(managed, 0);
  stream.fill(managed.data(), 1, 9);
  stream.copy(pinned, managed);
  stream.copy(pinned.data() + 1, tail.data(), 1);
  stream.copy_2d(pinned.subspan(2, 2), 1, pointer.subspan(0, 4), 3, 2, 1);
  const tg::Event start = stream.record();
  stream.wait(start);
  start.sync();
  stream.sync();
  EXPECT(start.done() && stream.done() && !stream.capturing() && stream.record().seconds_since(start) >= 0);
  EXPECT(stream.download(pinned.data(), 4) == Floats{9, 3, 1, 4} && stream.native() == nullptr);
  EXPECT(x.as<char>().size() == x.size_bytes() && !stream.scratch<int>(1).empty() && stream.counters().size() == 64);
}

void typed_kernels(const tg::Stream& stream) {
  const auto x = stream.upload(Floats{1, 2});
  const app::Scale<float> scale({.BLOCK = 32},
                                {.warps = 1, .fast_math = true, .tf32 = true, .check = false, .early_start = true});
  tg::Warming warming(stream.device(), {scale});
  warming.wait();
  scale.warm(stream.device());
  scale.prepare(stream.device(), x, 2, 2);
  tg::freeze();
  tg::Graph::capture(stream, [&] { scale(stream, {tg::cdiv(2, scale.constants.BLOCK), 1}, x, 2, 2); }).replay(stream);
  EXPECT(throws(tg::ErrorKind::Frozen, [&] { app::Scale<float>({.BLOCK = 8})(stream, 1, x, 2, 2); }));
  tg::freeze(false);
  EXPECT(warming.done() && stream.download(x) == Floats{2 + kStep, 4 + kStep});
  EXPECT(scale.name() == "app::scale<float, BLOCK=32>" && scale.options().warps == 1 &&
         scale.occupancy(stream.device()) == 1);
  EXPECT(!scale.source().empty() && (tg::toolchain().nvrtc_version == 0 || !scale.ptx("sm_80").empty()));
}

void tensors(const tg::Stream& stream) {
  const auto x = stream.upload(Floats(4));
  const tg::Tensor<float> column = tg::Tensor(x, {1, 2}, {4, 2}).transposed();
  EXPECT(column.rank() == 2 && column.extent(0) == column.extents()[0] && column.stride(0) == column.strides()[0]);
  EXPECT(column.data() == x.data() && static_cast<bool>(column.base()));
  SetAll<>()(stream, 1, column, 7);
  SetAll<>().dynamic().launch(stream, 1,
                              {tg::AnyTensor(x.subspan(3).as<std::byte>(), tg::ElementType::F32, {1, 1}), 8});
  EXPECT(stream.download(x) == Floats{7, 0, 7, 8});

  int64_t extent = 4;
  const struct {
    void* data;
    struct {
      int device_type, device_id;
    } device;
    int ndim;
    struct {
      int code, bits, lanes;
    } dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
  } foreign{x.data(), {1, 0}, 1, {2, 32, 1}, &extent, nullptr, 0};
  EXPECT(tg::from_dlpack<const float>(foreign, stream.device()).extent(0) == 4);
}

void dynamic_kernels(const tg::Stream& stream) {
  struct Pair {
    int a, b;
  };
  const auto source = tg::Source::string(
      "struct P { int a, b; }; template <int N = 1> void f(int* out, P p) { tg::store(out, p.b * N); }");
  EXPECT(source.kernels().size() == 1 && source.files().empty() && source.kernel("f").parameter_names[1] == "p");
  EXPECT(throws(tg::ErrorKind::File, [] { return tg::Source::file("absent"); }) && tg::embed({}).files.empty());
  const tg::DynamicKernel kernel = tg::DynamicKernel(source, "f").with({{"N", "3"}}, {});
  const auto out = stream.alloc<int>(1);
  kernel.launch(
      stream, 1,
      {tg::Argument::pointer(out.as<std::byte>(), tg::element_type_of<int>), tg::Argument::bytes_of(Pair{1, 2})});
  EXPECT(stream.download(out)[0] == 6 && kernel.template_arguments()[0].value == "3" &&
         kernel.declaration().name == "f");
  const tg::Parameter& first = kernel.parameters(stream.device())[0];
  EXPECT(first.kind == tg::ParameterKind::Pointer && tg::name_of(first.element) == "int32_t" &&
         tg::size_of(first.element) == 4);
  const tg::Code code = kernel.compile("cpu");
  EXPECT(tg::with_headers(code.source).find(source.text()) != std::string::npos && !kernel.text_digest().empty());

  tg::BundleBuilder builder;
  builder.add(kernel);
  EXPECT(throws(tg::ErrorKind::File, [&] { return builder.add_file("absent"); }));
  builder.build({"cpu"}).save("kernels.tgb");
  const tg::Bundle bundle = tg::Bundle::from_bytes(tg::Bundle::open("kernels.tgb").bytes(), "a copy");
  bundle.install();
  EXPECT(bundle.variants().at(0).kernel == kernel.name() && !bundle.linkable_source().empty());
}

}  // namespace

int main() {
  const tg::Stream stream(tg::Device::cpu());
  devices();
  memory(stream);
  typed_kernels(stream);
  tensors(stream);
  dynamic_kernels(stream);
  const std::size_t entries = tg::cache_info().entries;
  EXPECT(entries == tg::compile_counts().compiled && tg::clear_cache() == entries);
}
