#include <dlpack/dlpack.h>

#include <array>
#include <complex>
#include <tegula/tegula.hpp>

#include "errors.hpp"
#include "kernels/add.tg.hpp"
#include "kernels/tensors.tg.hpp"
#include "support/devices.hpp"
#include "support/random.hpp"

using namespace tegula::test;

namespace {

DLTensor dlpack_of(tg::Span<float> data, tg::Device device, std::array<int64_t, 2>& extents) {
  return {data.data(), {device.is_cuda() ? kDLCUDA : kDLCPU, 0}, 2, {kDLFloat, 32, 1}, extents.data(), nullptr, 0};
}

}  // namespace

TEST_CASE("tensor: any strides and alignment reach a Tiled parameter") {
  struct Case {
    int64_t rows, columns, stride, offset;
  };
  for (const tg::Device device : every_device()) {
    const tg::Stream stream(device);
    for (const Case each : {Case{70, 64, 64, 0}, {70, 33, 48, 0}, {5, 1185, 1185, 1}, {1, 1, 1, 0}}) {
      CAPTURE(device);
      CAPTURE(each.columns);
      const auto values = random_values<float>(each.offset + 2 * each.rows * each.stride, 3);
      const auto in = stream.upload(values);
      const tg::Tensor from(in.subspan(each.offset), {2, each.rows, each.columns},
                            {each.rows * each.stride, each.stride, 1});
      const auto out = stream.alloc<float>(2 * each.rows * each.columns);
      std::vector<float> straight(out.size());
      std::vector<float> transposed(out.size());
      for (int64_t i = 0; i < std::ssize(straight); ++i) {
        const int64_t row = i / each.columns;
        const int64_t column = i % each.columns;
        straight[i] = values[each.offset + row * each.stride + column];
        transposed[(row / each.rows * each.columns + column) * each.rows + row % each.rows] = straight[i];
      }
      CopyTiles<float>()(stream, 3, from, {out, from.extents()});
      CHECK(stream.download(out) == straight);
      CopyTiles<float>()(stream, 3, from.transposed(), {out, {2, each.columns, each.rows}});
      CHECK(stream.download(out) == transposed);
    }
  }
}

TEST_CASE("tensor: the compiled entry reports a Tiled's type and tile, and launches check them") {
  const tg::Stream stream(tg::Device::cpu());
  const tg::DynamicKernel copy = CopyTiles<float>();
  const tg::Parameter& from = copy.parameters(stream.device())[0];
  CHECK((from.kind == tg::ParameterKind::Tensor && from.element == tg::ElementType::F32 && from.read_only));
  CHECK(from.tile == std::vector{1, 32, 32});
  if (has_nvrtc()) CHECK(copy.compile("sm_90").parameters[1].tile == from.tile);

  const auto in = stream.upload(std::vector<float>{1, 2, 3, 4, 5, 6});
  const auto out = stream.alloc<float>(6);
  const tg::AnyTensor to(out.as<std::byte>(), tg::ElementType::F32, {2, 3});
  copy.launch(stream, 1, {tg::Tensor(in, {2, 3}, {1, 2}), to});
  CHECK(stream.download(out) == std::vector<float>{1, 3, 5, 2, 4, 6});
  std::vector<tg::Argument> kept;
  for (const tg::Span<float> each : {tg::Span<float>(in), tg::Span<float>(out)}) {
    kept.emplace_back(tg::Tensor(each, {2, 3}));  // The arguments outlive their tensors.
  }
  copy.launch(stream, 1, kept);
  CHECK(stream.download(out) == stream.download(in));
  CHECK_ERROR(InvalidArgument, "has 3 axes", copy.launch(stream, 1, {tg::Tensor(in, {1, 1, 2, 3}), to}));
  CHECK_ERROR(InvalidArgument, "a tensor of int32_t", copy.launch(stream, 1, {tg::Tensor(in.as<int>(), {2, 3}), to}));
  CHECK_ERROR(InvalidArgument, "was given a pointer", copy.launch(stream, 1, {in, to}));
}

TEST_CASE("tensor: a shape that leaves its buffer is refused") {
  const auto memory = tg::Stream(tg::Device::cpu()).alloc<float>(12);
  CHECK(tg::Tensor(memory, {3, 4}).stride(-2) == 4);
  CHECK(tg::Tensor(memory, {0, 1LL << 40}).extent(0) == 0);
  CHECK_ERROR(InvalidArgument, "spans 14 elements, but its buffer has 12", tg::Tensor(memory, {3, 4}, {5, 1}));
  CHECK_ERROR(InvalidArgument, "negative", tg::Tensor(memory, {3, 4}, {-4, 1}));
  CHECK_ERROR(InvalidArgument, "one stride for each", tg::Tensor(memory, {3, 4}, {1}));
  CHECK_ERROR(InvalidArgument, "larger than any memory", tg::Tensor(memory, {1LL << 40, 1LL << 40}));
  CHECK_ERROR(InvalidArgument, "no axis 2", tg::Tensor(memory, {3, 4}).extent(2));
}

TEST_CASE("tensor: a DLPack tensor passes as a pointer or a Tiled, with its type, device and strides checked") {
  for (const tg::Device device : every_device(Simulators::Absent)) {
    const tg::Stream stream(device);
    const auto in = stream.upload(std::vector<float>{0, 1, 2, 3, 4, 5, 6});
    const auto out = stream.alloc<float>(6);
    std::array<int64_t, 2> extents = {2, 3};
    std::array<int64_t, 2> strides = {1, 2};
    DLTensor foreign = dlpack_of(in, device, extents);
    foreign.byte_offset = sizeof(float);
    const auto view = [&] { return tg::from_dlpack<float>(foreign, device); };
    const VectorAdd<float> add({.BLOCK = 128});

    add(stream, 1, view(), view(), out, 6);
    CHECK(stream.download(out) == std::vector<float>{2, 4, 6, 8, 10, 12});
    foreign.strides = strides.data();
    CHECK_ERROR(InvalidArgument, "not contiguous", add(stream, 1, view(), view(), out, 6));
    CopyTiles<float>()(stream, 1, view(), {out, {2, 3}});
    CHECK(stream.download(out) == std::vector<float>{1, 3, 5, 2, 4, 6});

    CHECK_ERROR(InvalidArgument, "holds float, not bf16", tg::from_dlpack<tg::bf16>(foreign, device));
    DLTensor pairs = foreign;
    pairs.dtype = {kDLComplex, 64, 1};
    pairs.byte_offset = 0, pairs.ndim = 1;
    CHECK(tg::from_dlpack<std::complex<float>>(pairs, device).extent(0) == 2);
    CHECK_ERROR(InvalidArgument, "holds complex<float>, not double", tg::from_dlpack<double>(pairs, device));
    foreign.device = {kDLCUDA, 7};
    CHECK_ERROR(InvalidArgument, "is on cuda:7", view());
  }
}
