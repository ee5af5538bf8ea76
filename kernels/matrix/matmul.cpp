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

/// Whether TMA and 16-byte loads can read these matrices' rows, or their columns if they are transposed.
bool starts_aligned(const Array& x) {
  const int adjacent = is_transposed(x) ? 1 : 0;
  const auto bytes = static_cast<std::int64_t>(size_of(x.element()));
  const std::int64_t pitch = extent_of(x, 1 - adjacent) > 1 ? stride_of(x, 1 - adjacent) : 0;
  const auto offsets = reinterpret_cast<std::int64_t>(x.view().data.address) | (pitch | batch_stride(x)) * bytes;
  return stride_of(x, adjacent) == 1 && offsets % 16 == 0;
}

/// An operand as the kernel takes it: a batch of the matrices or of their transposes, perhaps in a copy.
class ProductOperand {
 public:
  ProductOperand(const Array& given, bool as_transposes, bool must_align)
      : transposed(as_transposes),
        matrices_(as_batch(given, batch_stride(given) != 0 ? extent_of(given, 2) : 1, transposed)),
        is_copied_(!is_empty(given) && (is_transposed(given) != transposed || (must_align && !starts_aligned(given)))) {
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
    shape_ = {batch, m, n, k, a.element(), c.element(), is_transposed(a), is_transposed(b), maker.takes_split, plain};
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
    if (!all_given &&
        (asked.rows | asked.columns | asked.depth | asked.stages | asked.warps | int{asked.swapped}) != 0) {
      call.refuse(
          "give the options rows, columns and depth together, each above 0, or none of them and no stages, warps or "
          "swapped.");
    }
    if (asked.splits < 0 || asked.programs < 0) call.refuse("`splits` or `programs` is negative. Give a count, or 0.");
    if ((asked.splits > 1 || asked.swapped) && !maker.takes_split) {
      call.refuse(
          "`splits` and `swapped` cannot be used, because the kernel takes no `Split`. Declare it as "
          "matmul_bias_gelu.tg.hpp does.");
    }
    shape_.is_aligned =
        k != 0 && (starts_aligned(a) || is_worth_aligning(n)) && (starts_aligned(b) || is_worth_aligning(m));
  }

  /// With `retype`, the maker's kernel is for other element types than the arrays'.
  void launch(bool retype, Arguments more = {}) {
    if (is_empty(c_)) return;
    const DeviceProperties& device = stream_.device().properties();
    const Schedule schedule = choose_tiles(device, shape_, asked_);
    const TileChoice& tile = schedule.choice;
    const auto [turns_a, turns_b] = needs_adjacent_depth(device, shape_.element, asked_, tile);
    ProductOperand a(a_, shape_.a_transposed && !turns_a, shape_.is_aligned);
    ProductOperand b(b_, shape_.b_transposed || turns_b, shape_.is_aligned);
    // Unless it is told how many programs will fit, the compiler saves registers by reading parts a few words at a
    // time.
    const bool is_foreseen = shape_.is_plain && shape_.is_aligned && asked_.rows == 0;
    const int resident = schedule.split_tiles == 0 ? 0 : is_foreseen ? schedule.resident : 1;
    const DynamicKernel made = maker_.make({tile.rows, tile.columns, tile.depth, tile.stages, a.transposed,
                                            b.transposed, split_flags(device, shape_, schedule)},
                                           {.warps = tile.warps,
                                            .fast_math = asked_.fast_math,
                                            .tf32 = asked_.tf32,
                                            .portable = asked_.portable,
                                            .programs_per_multiprocessor = resident});
    if ((made.options().check || made.options().check_bounds) && !shape_.is_checked) {
      shape_.is_checked = true;
      return launch(retype, more);
    }
    const DynamicKernel& kernel = retype ? retyped(made, shape_.element, shape_.result) : made;
    std::vector<Argument> arguments{a.prepare(stream_, shape_.batch), b.prepare(stream_, shape_.batch),
                                    as_batch(c_, shape_.batch, false)};
    const SplitArgument split(stream_, schedule, widened(shape_.element), kernel.options());
    if (maker_.takes_split) arguments.push_back(split);
    arguments.insert(arguments.end(), more.begin(), more.end());
    kernel.launch(stream_, schedule.programs, arguments);
  }

 private:
  /// Whether a pass over an operand, each of whose elements is multiplied `uses` times, is little beside the product.
  [[nodiscard]] bool is_worth_aligning(std::int64_t uses) const {
    const double sums =
        static_cast<double>(shape_.batch) * static_cast<double>(shape_.m) * static_cast<double>(shape_.n);
    return stream_.device().properties().architecture != 0 && uses > 64 &&
           sums * static_cast<double>(shape_.k) >= 0x1p27;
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
