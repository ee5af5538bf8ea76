#include <algorithm>
#include <bit>
#include <tegula/kernel.hpp>
#include <tegula/kernels/add_splits.tg.hpp>
#include <tegula/kernels/matmul.tg.hpp>
#include <tegula/kernels/matmul_bias_gelu.tg.hpp>
#include <vector>

#include "common/arrays.hpp"
#include "common/numbers.hpp"
#include "matrix/matmul_tiles.hpp"

namespace tegula::detail::untyped {
namespace {

bool is_transposed(const Array& matrix) { return stride_of(matrix, 0) != 1 && stride_of(matrix, 1) == 1; }
std::int64_t batch_stride(const Array& matrices) { return extent_of(matrices, 2) > 1 ? stride_of(matrices, 2) : 0; }

/// Integers are summed in their wide type. With `stored_as_summed`, no epilogue can bring a sum into c's range.
void require_room_for_products(const Call& call, const ProductShape& shape, ElementType c, bool stored_as_summed) {
  const ElementType element = shape.element;
  if (!holds_integers(element) || (c == element && size_of(c) >= 4)) return;
  const auto [low, high] = range_of(element);
  const long double least = low * high * shape.k, most = std::max(low * low, high * high) * shape.k;
  for (const ElementType type : {widened(element), stored_as_summed ? c : widened(element)}) {
    if (const NumberRange room = range_of(type); least >= room.least && most <= room.most) continue;
    call.refuse("a sum of " + std::to_string(shape.k) + " products of " + std::string(name_of(element)) +
                " may not fit in " + std::string(name_of(type)) + ". " +
                (type == widened(element) ? "Convert the operands and c to int64_t, or multiply K in parts."
                                          : "Make c int32_t."));
  }
}

/// One product, checked and planned.
class Product {
 public:
  /// A `plain` product has no epilogue.
  Product(Call& call, const Stream& stream, const Array& a, const Array& b, const Array& c, const MatmulOptions& asked,
          bool plain)
      : stream_(stream), a_(a), b_(b), c_(c) {
    require_rank(call, "a", a, 2, 3);
    require_rank(call, "b", b, 2, 3);
    require_rank(call, "c", c, 2, 3);
    const std::int64_t batch = extent_of(c, 2), m = extent_of(c, 1), n = extent_of(c, 0), k = extent_of(a, 0);
    shape_ = {batch,
              m,
              n,
              k,
              a.element(),
              plain && batch == 1,
              !is_transposed(a) && is_transposed(b),
              plain && is_aligned(a) && is_aligned(b)};
    const auto is = [batch](const Array& x, std::int64_t rows, std::int64_t columns) {
      return extent_of(x, 1) == rows && extent_of(x, 0) == columns &&
             (extent_of(x, 2) == 1 || extent_of(x, 2) == batch);
    };
    if (!is(a, m, k) || !is(b, k, n)) {
      call.refuse("a is " + shape_of(a) + ", b is " + shape_of(b) + " and c is " + shape_of(c) +
                  ". They must be MxK, KxN and MxN, after a batch that is c's or 1.");
    }
    call.reads("a", a);
    call.reads("b", b);
    call.writes("c", c);
    require_room_for_products(call, shape_, c.element(), plain);
    const bool all_given = std::min({asked.rows, asked.columns, asked.depth}) > 0 && asked.stages >= 0;
    if (!all_given && (asked.rows | asked.columns | asked.depth | asked.stages | asked.warps) != 0) {
      call.refuse(
          "give the options rows, columns and depth together, each above 0, or none of them and no stages or warps.");
    }
    if (asked.splits < 0 || (asked.splits > 1 && (!shape_.may_split || k % asked.splits != 0))) {
      call.refuse("K = " + std::to_string(k) + " cannot be split in " + std::to_string(asked.splits) +
                  ". The count must divide K, and the product must have no batch and no epilogue.");
    }
    if (!is_empty(c)) tiles_ = choose_tiles(stream.device().properties(), shape_, asked);
  }

  [[nodiscard]] bool is_split() const { return tiles_.splits > 1; }
  void use_fast_math() { tiles_.fast_math = true; }

  /// With `retype`, the maker's kernel is for other element types than the arrays'.
  void launch(MatmulMaker make, bool retype, Arguments more = {}) const {
    if (is_empty(c_)) return;
    launch_into(
        viewed_as(c_, {shape_.batch, shape_.m, shape_.n}, {batch_stride(c_), stride_of(c_, 1), stride_of(c_, 0)}), make,
        retype, more);
  }

  /// The parts of K are a batch of products.
  void launch_split(MatmulMaker make) const {
    const ScratchArray parts(stream_, widened(shape_.element), {tiles_.splits, shape_.m, shape_.n});
    launch_into(parts, make, true, {});
    const int columns = static_cast<int>(std::min<std::uint64_t>(256, std::bit_ceil<std::uint64_t>(shape_.n)));
    const int rows = 1024 / columns;
    const Array c = viewed_as(c_, {shape_.m, shape_.n}, {stride_of(c_, 1), stride_of(c_, 0)});
    retyped(kernels::AddSplits<float, float>({rows, columns, tiles_.splits}), parts.element(), c.element())
        .launch(stream_, {cdiv(shape_.n, columns), cdiv(shape_.m, rows)}, {parts, c});
  }

 private:
  /// An operand as the kernel takes it: a batch, with its adjacent axis last.
  [[nodiscard]] Array batched(const Array& operand, int depth_axis) const {
    std::int64_t extents[] = {extent_of(operand, 0), extent_of(operand, 1)};
    extents[depth_axis] /= tiles_.splits;
    const std::int64_t between =
        is_split() ? extents[depth_axis] * stride_of(operand, depth_axis) : batch_stride(operand);
    const int last = is_transposed(operand) ? 1 : 0;
    return viewed_as(operand, {shape_.batch * tiles_.splits, extents[1 - last], extents[last]},
                     {between, stride_of(operand, 1 - last), stride_of(operand, last)});
  }

  void launch_into(const Array& c, MatmulMaker make, bool retype, Arguments more) const {
    const DynamicKernel kernel =
        make({tiles_.rows, tiles_.columns, tiles_.depth, tiles_.stages, is_transposed(a_), is_transposed(b_)},
             {.warps = tiles_.warps, .fast_math = tiles_.fast_math, .tf32 = tiles_.tf32, .portable = tiles_.portable});
    const Array a = batched(a_, 0), b = batched(b_, 1);
    std::vector<Argument> arguments{a, b, c};
    arguments.insert(arguments.end(), more.begin(), more.end());
    (retype ? retyped(kernel, a.element(), c.element()) : kernel).launch(stream_, tiles_.programs, arguments);
  }

  const Stream& stream_;
  const Array &a_, &b_, &c_;
  ProductShape shape_{};
  MatmulOptions tiles_;
};

}  // namespace

void matmul(const Stream& stream, const Array& a, const Array& b, const Array& c, const MatmulOptions& options) {
  record_call(matmul, stream, a, b, c, options);
  Call call("matmul");
  const Product product(call, stream, a, b, c, options, true);
  const MatmulMaker make = make_matmul<kernels::Matmul<bf16, bf16>>;
  if (product.is_split()) return product.launch_split(make);
  product.launch(make, true);
}

void matmul_bias_gelu(const Stream& stream, const Array& a, const Array& b, const Argument& bias, const Array& c,
                      const MatmulOptions& options) {
  record_call(matmul_bias_gelu, stream, a, b, bias, c, options);
  Call call("matmul_bias_gelu");
  call.reads("bias", bias, extent_of(c, 0));
  Product product(call, stream, a, b, c, options, false);
  // The hardware's tanh is as good as a 16-bit result.
  if (size_of(a.element()) == 2 && size_of(c.element()) == 2) product.use_fast_math();
  product.launch(make_matmul<kernels::MatmulBiasGelu<bf16, bf16>>, true, {bias});
}

void matmul_with(const Stream& stream, MatmulMaker make, const Array& a, const Array& b, const Array& c, Arguments more,
                 const MatmulOptions& options) {
  record_call(matmul_with, stream, make, a, b, c, more, options);
  Call call("matmul_with");
  Product(call, stream, a, b, c, options, false).launch(make, false, more);
}

}  // namespace tegula::detail::untyped
