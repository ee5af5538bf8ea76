#include <algorithm>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/linear_rows.tg.hpp>
#include <tegula/kernels/linear_tiles.tg.hpp>
#include <tegula/kernels/rows.hpp>

#include "common/tilings.hpp"
#include "linear/linear_tiling.hpp"

namespace tegula::detail::untyped {
namespace {

Argument first_of(const Array& array) { return Argument::pointer(Span<std::byte>(array.view().data), array.element()); }
Argument first_of(const std::optional<Array>& array) { return array ? first_of(*array) : Argument(); }

/// The stride of an axis, or 0 if it has one element, so that such a stride makes no variant.
std::int64_t step_of(const Array& array, int back) { return extent_of(array, back) > 1 ? stride_of(array, back) : 0; }

kernels::ScaleStrides scale_strides(const LinearOperand& operand) {
  if (!operand.scales) return {};
  return {step_of(*operand.scales, 1), step_of(*operand.scales, 0)};
}

/// One call, checked and planned.
struct LinearLaunch {
  const Stream& stream;
  const LinearOperand &x, &w;
  const Array& y;
  const LinearExtras& extras;
  LinearShape shape;
  LinearTiling tiling;

  [[nodiscard]] bool on_cpu() const { return stream.device().properties().architecture == 0; }

  /// The elements of a row of weights to prefetch, if a program reads so many columns.
  [[nodiscard]] std::int64_t ahead(std::int64_t columns) const {
    return std::min<std::int64_t>(tiling.ahead, shape.weight_bytes(columns)) /
           static_cast<std::int64_t>(size_of(shape.w));
  }

  [[nodiscard]] const DynamicKernel& typed(const DynamicKernel& kernel) const {
    return retyped(kernel, shape.x, shape.w, y.element());
  }

  /// The most columns, up to `wanted`, into which all rows and groups divide at aligned addresses.
  [[nodiscard]] std::int64_t longest_run(std::int64_t wanted, std::int64_t packed) const {
    const auto address = [](const Argument& first) {
      return reinterpret_cast<std::uintptr_t>(first.value().region.address);
    };
    if ((address(first_of(x.values)) | address(first_of(w.values)) | address(extras.norm)) % 16 != 0) return 1;
    const std::int64_t counts =
        wanted | shape.depth | shape.w_group | step_of(x.values, 1) | step_of(w.values, 1) * packed;
    return counts & -counts;
  }

  void in_registers() const {
    // A thread loads 16 bytes of weights. The CPU keeps a sum in each lane of a vector.
    const std::int64_t wanted = on_cpu() && !w.scales ? 1 : 16 * 8 / shape.weight_bytes(8);
    const std::int64_t packed = shape.is_int4() ? 8 : 1, run = std::max(packed, longest_run(wanted, packed));
    const int tokens = step_of(x.values, 1) % run == 0 ? tiling.tokens : 1;
    const kernels::LinearRowsSizes sizes{.tokens = shape.tokens,
                                         .features = shape.features,
                                         .runs = shape.depth / run,
                                         .x_stride = step_of(x.values, 1),
                                         .w_stride = step_of(w.values, 1) * packed / run,
                                         .y_stride = stride_of(y, 1),
                                         .residual_stride = extras.residual ? stride_of(*extras.residual, 1) : 0,
                                         .ahead = ahead(shape.depth) * packed / run,
                                         .x_scales = scale_strides(x),
                                         .w_scales = scale_strides(w),
                                         .epsilon = static_cast<float>(extras.epsilon)};
    const kernels::LinearRows<bf16, bf16, bf16> kernel(
        {tokens, tiling.features * (shape.gated ? 2 : 1), std::max<std::int64_t>(1, tiling.depth / wanted), run,
         shape.w_group, is_given(extras.norm), shape.gated},
        {.warps = tiling.warps, .fast_math = !on_cpu(), .vector = 1});
    typed(kernel).launch(
        stream, {cdiv(shape.features, tiling.features), cdiv(shape.tokens, tokens)},
        {first_of(x.values), first_of(w.values), first_of(y), extras.norm, extras.bias, first_of(extras.residual),
         first_of(x.scales), first_of(w.scales), first_of(w.zero_points), Argument::bytes_of(sizes)});
  }

  void on_tensor_cores(const Array& inputs) const {
    const int parts = shape.gated ? 2 : 1;
    const bool split = tiling.splits > 1, turned = on_cpu() || tiling.tokens <= 64 || shape.x != shape.w;
    const kernels::LinearTiles<bf16, bf16, bf16> made(
        {tiling.tokens, tiling.features, tiling.depth, tiling.stages, shape.x_group, shape.w_group, turned, shape.gated,
         split},
        {.warps = tiling.warps, .fast_math = !on_cpu() && (size_of(shape.x) > 1 || extras.fast_math)});
    const DynamicKernel& kernel = typed(made);

    const std::int64_t w_stride = stride_of(w.values, 1), steps = cdiv(cdiv(shape.depth, tiling.depth), tiling.splits);
    const Array weights =
        viewed_as(w.values, {parts, shape.features, extent_of(w.values, 0)}, {shape.features * w_stride, w_stride, 1});
    const Array results = viewed_as(y, {tiling.splits, shape.tokens, shape.features}, {0, stride_of(y, 1), 1});
    const Array residual = extras.residual ? *extras.residual : viewed_as(y, {0, shape.features}, {stride_of(y, 1), 1});
    const kernels::LinearTilesSizes sizes{.w_stride = w_stride,
                                          .ahead = ahead(steps * tiling.depth),
                                          .steps = static_cast<int>(steps),
                                          .x_scales = scale_strides(x),
                                          .w_scales = scale_strides(w)};

    const std::int64_t items =
        tiling.splits * cdiv(shape.tokens, tiling.tokens) * cdiv(shape.features, tiling.features);
    Buffer<float> partials;
    Buffer<unsigned> arrived;
    if (split) {
      partials = stream.scratch<float>(items * parts * tiling.tokens * tiling.features);
      arrived = kept_counters(stream, kernel.options());
    }
    kernel.launch(stream, tiling.programs != 0 ? tiling.programs : items,
                  {inputs, weights, results, residual, first_of(w.values), extras.bias, first_of(x.scales),
                   first_of(w.scales), first_of(w.zero_points), partials, arrived, Argument::bytes_of(sizes)});
  }

  void run() const {
    if (tiling.stages == 0) return in_registers();
    if (!is_given(extras.norm)) return on_tensor_cores(x.values);
    const ScratchArray normed(stream, shape.x, {shape.tokens, shape.depth});
    const std::int64_t together = step_of(x.values, 1) == shape.depth ? shape.tokens : 1;
    for (std::int64_t token = 0; token < shape.tokens; token += together) {
      const auto row = [&](const Array& array) {
        const Span<std::byte> bytes(array.view().data);
        return Argument::pointer(bytes.subspan(token * stride_of(array, 1) * size_of(shape.x)), shape.x);
      };
      rms_norm(stream, row(x.values), nullptr, extras.norm, nullptr, row(normed), {together, shape.depth},
               extras.epsilon, {});
    }
    on_tensor_cores(normed);
  }
};

void launch_layer(Call call, const Stream& stream, const LinearOperand& x, const LinearOperand& w, const Array& y,
                  const LinearExtras& extras) {
  const LinearShape shape = checked_layer(call, x, w, y, extras);
  if (is_empty(y)) return;
  LinearLaunch{stream, x, w, y, extras, shape, linear_tiling(call, stream.device().properties(), shape, extras)}.run();
}

}  // namespace

void linear(const Stream& stream, const LinearOperand& x, const LinearOperand& w, const Array& y,
            const LinearExtras& extras) {
  launch_layer(Call("linear"), stream, x, w, y, extras);
}

void gemv_int4(const Stream& stream, const Argument& packed, const Argument& scales, const Argument& x,
               const Argument& y, std::int64_t rows, std::int64_t columns, std::int64_t group, const Tiling& tiling) {
  Call call("gemv_int4");
  const std::int64_t n = call.count({rows, columns});
  if (group <= 0 || group % 8 != 0 || columns % group != 0) {
    call.refuse("`group` is " + std::to_string(group) + ". Give a multiple of 8 that divides the " +
                std::to_string(columns) + " columns.");
  }
  call.reads("packed", packed, n / 8);
  call.reads("scales", scales, n / group);
  call.reads("x", x, columns);
  call.writes("y", y, rows);
  LinearExtras extras;
  if (tiling != Tiling{}) {
    if (const std::string problem = problem_with(tiling); !problem.empty()) call.refuse(problem);
    const int words = tiling.width != 0 ? tiling.width : std::min(tiling.block, 128);
    extras.tiling = {.tokens = 1, .features = tiling.block / words, .depth = 8 * words, .warps = tiling.warps};
  }
  const auto matrix = [](const Argument& memory, std::int64_t height, std::int64_t width) {
    return Array(Span<std::byte>(memory.value().region), element_of(memory), {height, width});
  };
  LinearOperand w(matrix(packed, rows, columns / 8));
  w.scales = matrix(scales, rows, columns / group);
  launch_layer(Call("gemv_int4"), stream, matrix(x, 1, columns), w, matrix(y, 1, rows), extras);
}

}  // namespace tegula::detail::untyped
