#include <algorithm>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/linear_product.tg.hpp>
#include <tegula/kernels/linear_rows.tg.hpp>
#include <tegula/kernels/linear_tiles.tg.hpp>
#include <tegula/kernels/matmul.hpp>
#include <tegula/kernels/rows.hpp>
#include <tegula/kernels/unpack_weights.tg.hpp>

#include "common/tilings.hpp"
#include "linear/linear_tiling.hpp"
#include "linear/rope_option.hpp"

namespace tegula::detail::untyped {
namespace {

/// The stride of an axis, or 0 if it has one element, so that such a stride makes no variant.
std::int64_t step_of(const Array& array, int back) { return extent_of(array, back) > 1 ? stride_of(array, back) : 0; }

kernels::ScaleStrides scale_strides(const LinearOperand& operand) {
  if (!operand.scales) return {};
  return {step_of(*operand.scales, 1), step_of(*operand.scales, 0)};
}

template <ElementType X, ElementType Out>
DynamicKernel make_product(const MatmulConstants& constants, const Options& options) {
  return retyped(make_matmul<kernels::LinearProduct<bf16, bf16>>(constants, options), X, Out);
}

template <ElementType X>
MatmulMaker product_maker(ElementType out) {
  using enum ElementType;
  return {out == F16 ? make_product<X, F16> : out == BF16 ? make_product<X, BF16> : make_product<X, F32>, true};
}

MatmulMaker product_maker(ElementType x, ElementType out) {
  using enum ElementType;
  return x == F16      ? product_maker<F16>(out)
         : x == BF16   ? product_maker<BF16>(out)
         : x == F8E4M3 ? product_maker<F8E4M3>(out)
         : x == F8E5M2 ? product_maker<F8E5M2>(out)
                       : product_maker<F32>(out);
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

  /// The most columns, up to `wanted`, into which all rows and groups divide at aligned addresses.
  [[nodiscard]] std::int64_t longest_run(std::int64_t wanted, std::int64_t packed) const {
    const auto address = [](const Argument& first) {
      return reinterpret_cast<std::uintptr_t>(first.value().region.address);
    };
    if (extras.batch_invariant) return 1;
    if ((address(first_of(x.values)) | address(first_of(w.values)) | address(extras.norm)) % 16 != 0) return 1;
    const std::int64_t counts =
        wanted | shape.depth | shape.w_group | step_of(x.values, 1) | step_of(w.values, 1) * packed;
    return counts & -counts;
  }

  [[nodiscard]] bool is_product() const { return tiling == LinearTiling{}; }
  [[nodiscard]] bool includes_rope() const {
    return extras.rope && !is_product() && tiling.stages == 0 && suits_epilogue(y, *extras.rope, tiling.features);
  }

  void in_registers() const {
    // A thread loads 16 bytes of weights.
    const std::int64_t wanted = std::min<std::int64_t>(tiling.depth, 16 * 8 / shape.weight_bytes(8));
    const std::int64_t packed = shape.is_int4() ? 8 : 1, run = std::max(packed, longest_run(wanted, packed));
    const int tokens = step_of(x.values, 1) % run == 0 ? tiling.tokens : 1;
    const kernels::LinearRowsSizes sizes{.tokens = shape.tokens,
                                         .x_stride = step_of(x.values, 1),
                                         .w_stride = step_of(w.values, 1) * packed / run,
                                         .y_stride = stride_of(y, 1),
                                         .residual_stride = extras.residual ? stride_of(*extras.residual, 1) : 0,
                                         .x_scales = scale_strides(x),
                                         .w_scales = scale_strides(w),
                                         .features = static_cast<int>(shape.features),
                                         .runs = static_cast<int>(shape.depth / run),
                                         .epsilon = static_cast<float>(extras.epsilon),
                                         .constant_weights = extras.constant_weights};
    const Append* const rope = includes_rope() ? &*extras.rope : nullptr;
    const kernels::RopeTables tables = rope != nullptr ? tables_for(y, *rope) : kernels::RopeTables{};
    const kernels::LinearRows<bf16, bf16, bf16> kernel(
        {tokens, tiling.features * shape.halves(), tiling.depth / wanted, run, shape.w_group, is_given(extras.norm),
         shape.gated, rope != nullptr ? extent_of(rope->caches.keys, 0) : 0,
         rope != nullptr && rope->options.pairs == RopePairs::Adjacent},
        {.warps = tiling.warps, .fast_math = !on_cpu(), .vector = 1});
    retyped(kernel, shape.x, shape.w, y.element())
        .launch(stream, {cdiv(shape.features, tiling.features), cdiv(shape.tokens, tokens)},
                {first_of(x.values), first_of(w.values), first_of(y), extras.norm, extras.bias,
                 first_of(extras.residual), first_of(x.scales), first_of(w.scales), first_of(w.zero_points),
                 Argument::bytes_of(sizes), Argument::bytes_of(tables)});
  }

  void on_tensor_cores(const Array& inputs) const {
    const int halves = shape.halves();
    const bool split = tiling.splits > 1, stay = tiling.programs != 0;
    const bool turned = on_cpu() || tiling.tokens <= 64 || shape.x != shape.w;
    const bool paired = shape.has_blocks() && tiling.depth > kernels::kScaleBlock;
    // The threads take 4-bit levels from bytes, two at a time.
    const ElementType stored = shape.is_int4() ? ElementType::U8 : shape.w;
    const std::int64_t w_stride = stride_of(w.values, 1) * (shape.is_int4() ? 4 : 1);
    const Array weights(Span<std::byte>(w.values.view().data), stored,
                        {halves, shape.features, shape.depth / (shape.is_int4() ? 2 : 1)},
                        {shape.features * w_stride, w_stride, 1});
    const kernels::LinearTilesSizes sizes{scale_strides(x), scale_strides(w), extras.residual.has_value(),
                                          extras.constant_weights};
    const kernels::LinearTiles<bf16, bf16, bf16> made(
        {tiling.tokens, tiling.features, tiling.depth / (paired ? 2 : 1), tiling.stages, shape.x_group, shape.w_group,
         turned, shape.gated, paired, stay, split},
        {.warps = tiling.warps, .fast_math = fast_math(), .cluster = tiling.cluster});
    const DynamicKernel& kernel = retyped(made, shape.x, stored, y.element());

    const Grid tiles(cdiv(shape.tokens, tiling.tokens), cdiv(shape.features, tiling.features), tiling.splits);
    Buffer<float> partials;
    Buffer<unsigned> arrived;
    if (split) {
      partials = stream.scratch<float>(tiles.x * tiles.y * tiles.z * halves * tiling.tokens * tiling.features);
      arrived = kept_counters(stream, kernel.options());
    }
    kernel.launch(stream, stay ? Grid(tiling.programs) : tiles,
                  {inputs, weights, y, extras.residual.value_or(y), extras.bias, first_of(x.scales), first_of(w.scales),
                   first_of(w.zero_points), partials, arrived, Argument::bytes_of(sizes)});
  }

  [[nodiscard]] bool fast_math() const { return !on_cpu() && (size_of(shape.x) > 1 || extras.fast_math); }

  void as_product(const Array& inputs) const {
    const Array transposed = viewed_as(w.values, {shape.depth, shape.features}, {1, stride_of(w.values, 1)});
    matmul_with(stream, product_maker(shape.x, y.element()), inputs, transposed, y,
                {extras.bias, first_of(extras.residual), extras.residual ? stride_of(*extras.residual, 1) : 0,
                 first_of(x.scales), scale_strides(x).row, first_of(w.scales), scale_strides(w).row},
                {.fast_math = extras.fast_math});
  }

  void run() const {
    if (!is_product() && tiling.stages == 0) return in_registers();
    std::optional<ScratchArray> normed;
    if (is_given(extras.norm)) {
      // Left to itself, the norm spreads a few long rows over the card, and sums them in another order.
      rms_norm(stream, x.values, nullptr, extras.norm, nullptr,
               normed.emplace(stream, shape.x, Dimensions{shape.tokens, shape.depth}), {}, extras.epsilon,
               extras.batch_invariant ? Tiling{.block = 4096, .warps = 8} : Tiling{});
    }
    const Array& inputs = normed ? *normed : x.values;
    is_product() ? as_product(inputs) : on_tensor_cores(inputs);
  }
};

void unpack(const Stream& stream, const LinearOperand& w, const LinearShape& shape, const Array& out) {
  constexpr int kColumns = 4096;  // of a program
  const Grid grid(extent_of(out, 1), cdiv(shape.depth, kColumns));
  const std::int64_t stored = extent_of(w.values, 0), stride = step_of(w.values, 1);
  const Argument strides = Argument::bytes_of(scale_strides(w));
  if (shape.is_int4()) {
    retyped(kernels::UnpackInt4<bf16>({kColumns / 8, shape.w_group / 8}, {.vector = 1}), shape.x)
        .launch(
            stream, grid,
            {first_of(w.values), first_of(w.scales), first_of(w.zero_points), first_of(out), stored, stride, strides});
  } else {
    const int band = shape.has_blocks() ? kernels::kScaleBlock : 1;
    retyped(kernels::UnpackScaled<bf16, f8e4m3>({kColumns / kernels::kScaleBlock, band}), shape.x, shape.w)
        .launch(stream, grid, {first_of(w.values), first_of(w.scales), first_of(out), stored, stride, strides});
  }
}

void launch_layer(const char* function, const Stream& stream, const LinearOperand& x, const LinearOperand& w,
                  const Array& y, const LinearExtras& extras) {
  Call call(function);
  const LinearShape shape = checked_layer(call, x, w, y, extras);
  if (is_empty(y)) return;
  const DeviceProperties& device = stream.device().properties();
  if (!unpacks_first(device, shape, extras)) {
    const LinearLaunch launch{stream, x, w, y, extras, shape, linear_tiling(call, device, shape, extras)};
    launch.run();
    if (!extras.rope || launch.includes_rope()) return;
    const auto [q, fresh] = heads_of(call, y, *extras.rope);
    return rope_and_append(stream, q, fresh, *extras.rope);
  }
  const ScratchArray unpacked(stream, shape.x, {extent_of(w.values, 1), shape.depth});
  unpack(stream, w, shape, unpacked);
  LinearExtras of_unpacked = extras;
  of_unpacked.constant_weights = false;
  launch_layer(function, stream, x, unpacked, y, of_unpacked);
}

}  // namespace

void linear(const Stream& stream, const LinearOperand& x, const LinearOperand& w, const Array& y,
            const LinearExtras& extras) {
  record_call(linear, stream, x, w, y, extras);
  launch_layer("linear", stream, x, w, y, extras);
}

void gemv_int4(const Stream& stream, const Argument& packed, const Argument& scales, const Argument& x,
               const Argument& y, std::int64_t rows, std::int64_t columns, std::int64_t group, const Tiling& tiling) {
  record_call(gemv_int4, stream, packed, scales, x, y, rows, columns, group, tiling);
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
  LinearOperand w(array_of(packed, {rows, columns / 8}));
  w.scales = array_of(scales, {rows, columns / group});
  launch_layer("gemv_int4", stream, array_of(x, {1, columns}), w, array_of(y, {1, rows}), extras);
}

}  // namespace tegula::detail::untyped
