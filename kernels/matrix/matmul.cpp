#include <algorithm>
#include <optional>
#include <tegula/kernel.hpp>
#include <tegula/kernels/matmul.tg.hpp>
#include <tegula/kernels/matmul_bias_gelu.tg.hpp>
#include <tegula/kernels/transform.hpp>
#include <vector>

#include "common/arrays.hpp"
#include "common/numbers.hpp"
#include "matrix/matmul_tiles.hpp"
#include "matrix/split.hpp"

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

/// The same matrices as a batch of `batch`, or as one of their transposes.
Array as_batch(const Array& x, std::int64_t batch, bool transposed) {
  const int last = transposed ? 1 : 0;
  return viewed_as(x, {batch, extent_of(x, 1 - last), extent_of(x, last)},
                   {batch_stride(x), stride_of(x, 1 - last), stride_of(x, last)});
}

/// Whether the copy engine and 16-byte loads can read these matrices, whose last axis is the adjacent one.
bool has_aligned_rows(const Array& x) {
  const auto bytes = static_cast<std::int64_t>(size_of(x.element()));
  const std::int64_t pitch = extent_of(x, 1) > 1 ? stride_of(x, 1) : 0;
  const auto offsets = reinterpret_cast<std::int64_t>(x.view().data.address) | (pitch | batch_stride(x)) * bytes;
  return stride_of(x, 0) == 1 && offsets % 16 == 0;
}

/// An operand as the kernel takes it: a batch whose rows are adjacent, which may be the transposes.
class ProductOperand {
 public:
  /// `along_depth` is how it must be held for K to be adjacent. `is_reused` says that each element is multiplied often
  /// enough to pay for a copy that aligns it.
  ProductOperand(const Array& given, bool along_depth, bool needs_adjacent_depth, bool is_reused)
      : transposed(needs_adjacent_depth ? along_depth : is_transposed(given)),
        matrices_(as_batch(given, batch_stride(given) != 0 ? extent_of(given, 2) : 1, transposed)),
        is_copied_(!is_empty(given) && ((needs_adjacent_depth && is_transposed(given) != along_depth) ||
                                        (is_reused && !has_aligned_rows(matrices_)))) {}

  [[nodiscard]] bool will_be_aligned() const {
    return is_copied_ ? extent_of(matrices_, 0) * size_of(matrices_.element()) % 16 == 0 : is_aligned(matrices_);
  }
  /// What the copy reads and writes.
  [[nodiscard]] double copied_bytes() const {
    if (!is_copied_) return 0;
    return 2.0 * static_cast<double>(extent_of(matrices_, 2) * extent_of(matrices_, 1) * extent_of(matrices_, 0) *
                                     static_cast<std::int64_t>(size_of(matrices_.element())));
  }

  /// Queues the copy, if there is one.
  Array prepare(const Stream& stream, std::int64_t batch) {
    if (!is_copied_) return as_batch(matrices_, batch, false);
    static const Lambda& same = *new Lambda(TG_LAMBDA((auto x) { return x; }));  // Static destructors may multiply.
    const ElementType element = matrices_.element();
    const std::int64_t count = extent_of(matrices_, 2), rows = extent_of(matrices_, 1),
                       columns = extent_of(matrices_, 0);
    const auto line = static_cast<std::int64_t>(128 / size_of(element)), pitch = cdiv(columns, line) * line;
    const Array copy = viewed_as(copy_.emplace(stream, element, Dimensions{count, rows, pitch}), {count, rows, columns},
                                 {rows * pitch, pitch, 1});
    transform(stream, same, {Elements(copy)}, {Elements(matrices_)});
    return as_batch(copy, batch, false);
  }

  const bool transposed;

 private:
  Array matrices_;
  bool is_copied_;
  std::optional<ScratchArray> copy_;
};

/// One way to make a product: its operands' forms, and its schedule.
struct Method {
  Method(const DeviceProperties& device, const Array& left, const Array& right, ProductShape shape,
         const MatmulOptions& asked)
      : a(left, false, needs_adjacent_depth(device, shape.element, asked), is_large(device, shape, shape.n)),
        b(right, true, needs_adjacent_depth(device, shape.element, asked), is_large(device, shape, shape.m)),
        options(asked) {
    shape.b_transposed = b.transposed;
    shape.is_plain = shape.is_plain && a.will_be_aligned() && b.will_be_aligned();
    schedule = choose_tiles(device, shape, asked);
    schedule.cycles += (a.copied_bytes() + b.copied_bytes()) / Card(device).memory_rate;
  }

  /// Whether a pass over an operand, each of whose elements is multiplied `uses` times, is little beside the product.
  static bool is_large(const DeviceProperties& device, const ProductShape& shape, std::int64_t uses) {
    const double multiply_adds = static_cast<double>(shape.batch * shape.m * shape.n) * static_cast<double>(shape.k);
    return device.architecture != 0 && uses > 64 && multiply_adds >= 0x1p27;
  }

  ProductOperand a, b;
  MatmulOptions options;
  Schedule schedule;
};

/// One product, checked.
class Product {
 public:
  /// A `plain` product has no epilogue.
  Product(Call& call, const Stream& stream, const Array& a, const Array& b, const Array& c, const MatmulOptions& asked,
          bool plain, MatmulMaker maker)
      : stream_(stream), a_(a), b_(b), c_(c), asked_(asked), maker_(maker) {
    require_rank(call, "a", a, 2, 3);
    require_rank(call, "b", b, 2, 3);
    require_rank(call, "c", c, 2, 3);
    const std::int64_t batch = extent_of(c, 2), m = extent_of(c, 1), n = extent_of(c, 0), k = extent_of(a, 0);
    shape_ = {batch, m, n, k, a.element(), c.element(), is_transposed(b), maker.takes_split, plain};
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
    if (asked.splits < 0 || asked.programs < 0) call.refuse("`splits` or `programs` is negative. Give a count, or 0.");
    if (asked.splits > 1 && !maker.takes_split) {
      call.refuse(
          "K cannot be split, because the kernel takes no `Split`. Declare it as matmul_bias_gelu.tg.hpp does.");
    }
  }

  /// With `retype`, the maker's kernel is for other element types than the arrays'.
  void launch(bool retype, Arguments more = {}) const {
    if (is_empty(c_)) return;
    const DeviceProperties& device = stream_.device().properties();
    Method method(device, a_, b_, shape_, asked_);
    if (asked_.tf32 && asked_.rows == 0 && method.a.copied_bytes() + method.b.copied_bytes() > 0) {
      // With few rows, exact arithmetic is quicker than transposing an operand for TF32.
      MatmulOptions exactly = asked_;
      exactly.tf32 = false;
      Method exact(device, a_, b_, shape_, exactly);
      if (exact.schedule.cycles < method.schedule.cycles) return launch_by(exact, retype, more);
    }
    launch_by(method, retype, more);
  }

 private:
  void launch_by(Method& method, bool retype, Arguments more) const {
    const Schedule& schedule = method.schedule;
    const TileChoice& tile = schedule.choice;
    const MatmulOptions& asked = method.options;
    const DynamicKernel made = maker_.make(
        {tile.rows, tile.columns, tile.depth, tile.stages, method.a.transposed, method.b.transposed,
         schedule.split_tiles != 0},
        {.warps = tile.warps, .fast_math = asked.fast_math, .tf32 = asked.tf32, .portable = asked.portable});
    const DynamicKernel& kernel = retype ? retyped(made, shape_.element, shape_.result) : made;
    std::vector<Argument> arguments{method.a.prepare(stream_, shape_.batch), method.b.prepare(stream_, shape_.batch),
                                    as_batch(c_, shape_.batch, false)};
    const SplitArgument split(stream_, schedule, widened(shape_.element), kernel.options());
    if (maker_.takes_split) arguments.push_back(split);
    arguments.insert(arguments.end(), more.begin(), more.end());
    kernel.launch(stream_, schedule.programs, arguments);
  }

  const Stream& stream_;
  const Array &a_, &b_, &c_;
  MatmulOptions asked_;
  MatmulMaker maker_;
  ProductShape shape_;
};

}  // namespace

void matmul(const Stream& stream, const Array& a, const Array& b, const Array& c, const MatmulOptions& options) {
  record_call(matmul, stream, a, b, c, options);
  Call call("matmul");
  Product(call, stream, a, b, c, options, true, kMakerOf<kernels::Matmul<bf16, bf16>>).launch(true);
}

void matmul_bias_gelu(const Stream& stream, const Array& a, const Array& b, const Argument& bias, const Array& c,
                      const MatmulOptions& options) {
  record_call(matmul_bias_gelu, stream, a, b, bias, c, options);
  Call call("matmul_bias_gelu");
  call.reads("bias", bias, extent_of(c, 0));
  MatmulOptions chosen = options;
  // The hardware's tanh is as good as a 16-bit result.
  if (size_of(a.element()) == 2 && size_of(c.element()) == 2) chosen.fast_math = true;
  Product(call, stream, a, b, c, chosen, false, kMakerOf<kernels::MatmulBiasGelu<bf16, bf16>>).launch(true, {bias});
}

void matmul_with(const Stream& stream, MatmulMaker make, const Array& a, const Array& b, const Array& c, Arguments more,
                 const MatmulOptions& options) {
  record_call(matmul_with, stream, make, a, b, c, more, options);
  Call call("matmul_with");
  Product(call, stream, a, b, c, options, false, make).launch(false, more);
}

}  // namespace tegula::detail::untyped
