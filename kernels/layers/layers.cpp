#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <tegula/kernel.hpp>
#include <tegula/kernels/decode_boxes.tg.hpp>
#include <tegula/kernels/dropout.tg.hpp>
#include <tegula/kernels/embedding.tg.hpp>
#include <tegula/kernels/layers.hpp>
#include <tegula/kernels/route.tg.hpp>
#include <tegula/kernels/transform.hpp>

#include "common/arrays.hpp"
#include "common/plan.hpp"

namespace tegula::detail::untyped {

using std::to_string;

void dropout(const Stream& stream, const Argument& in, const Argument& out, std::int64_t n, double probability,
             std::uint64_t seed, const Tiling& tiling) {
  record_call(dropout, stream, in, out, n, probability, seed, tiling);
  Call call("dropout");
  if (!(probability >= 0 && probability <= 1)) call.refuse("the probability is not between 0 and 1.");
  call.reads("in", in, n);
  call.writes("out", out, n, {"in"});
  if (n == 0) return;
  const Plan plan(call, stream, Job::Dropout, tiling, n, {in, out});
  const auto bar = static_cast<std::uint64_t>(std::ceil(probability * 0x1p32));
  plan.launch(kernels::Dropout<float>({plan.block, plan.loads, plan.stores}, plan.options()), cdiv(n, plan.block),
              {in, out, n, seed, bar, probability < 1 ? 1 / (1 - probability) : 0});
}

void embedding(const Stream& stream, const Array& table, const Argument& indices, const Array& out) {
  record_call(embedding, stream, table, indices, out);
  Call call("embedding");
  require_rows(call, "table", table, 2);
  require_rows(call, "out", out, 2);
  const std::int64_t count = extent_of(out, 1), columns = extent_of(out, 0);
  if (extent_of(table, 0) != columns) {
    call.refuse("`table` is " + shape_of(table) + " and `out` is " + shape_of(out) + ". Their rows must be as long.");
  }
  call.reads("table", table);
  call.reads("indices", indices, count);
  call.writes("out", out);
  if (is_empty(out)) return;
  constexpr int kBlock = 1024;
  retyped(kernels::Embedding<float>({kBlock}), out.element())
      .launch(stream, {count, cdiv(columns, kBlock)},
              {first_of(table), stride_of(table, 1), extent_of(table, 1), indices, first_of(out), stride_of(out, 1),
               columns});
}

void swiglu_of_halves(const Stream& stream, const Array& in, const Array& out) {
  record_call(swiglu_of_halves, stream, in, out);
  Call call("swiglu");
  require_rows(call, "in", in, 2);
  require_rows(call, "out", out, 2);
  const std::int64_t rows = extent_of(out, 1), columns = extent_of(out, 0);
  if (extent_of(in, 1) != rows || extent_of(in, 0) != 2 * columns) {
    call.refuse("`in` is " + shape_of(in) + " and `out` is " + shape_of(out) +
                ". `in` must have the same rows, twice as long.");
  }
  if (is_empty(out)) return;
  const Span<std::byte> both(in.view().data);
  const Array gate(both, in.element(), {rows, columns}, in.view().strides);
  const Array up(both.subspan(columns * size_of(in.element())), in.element(), {rows, columns}, in.view().strides);
  call.reads("gate", gate);
  call.reads("up", up);
  call.writes("out", out, {"gate", "up"});
  const Lambda gated("(auto gate, auto up) { return gate * sigmoid(gate) * up; }", "tegula::swiglu");
  transform(stream, gated.with(Options{.fast_math = true}), {out}, {gate, up});
}

void route_topk(const Stream& stream, const Argument& logits, const Argument& chosen, const Argument& weights,
                std::int64_t tokens, std::int64_t experts, std::int64_t k, const Tiling& tiling) {
  record_call(route_topk, stream, logits, chosen, weights, tokens, experts, k, tiling);
  constexpr std::int64_t kMostChosen = 1024;
  Call call("route_topk");
  call.reads("logits", logits, call.count({tokens, experts}));
  if (experts > std::numeric_limits<std::int32_t>::max()) {
    call.refuse("there are " + to_string(experts) + " experts, and an index holds 2^31 - 1.");
  }
  if (k > std::min(experts, kMostChosen)) {
    call.refuse("`k` is " + to_string(k) + " with " + to_string(experts) + " experts. Choose no more than there are, " +
                "and at most " + to_string(kMostChosen) + ".");
  }
  call.writes("chosen", chosen, call.count({tokens, k}));
  call.writes("weights", weights, tokens * k);
  if (tokens * k == 0) return;
  Plan plan(call, stream, Job::Route, tiling, experts, {logits});
  plan.align_to(experts);
  while (plan.block < k) plan.block *= 2;
  const int width = plan.columns_for(experts), height = plan.block / width;
  plan.launch(kernels::RouteTopk<float>({height, width, k, width < experts}, plan.options()), cdiv(tokens, height),
              {logits, chosen, weights, tokens, experts});
}

void decode_boxes(const Stream& stream, const Argument& boxes, const Argument& anchors, const Argument& strides,
                  const Argument& out, std::int64_t batch, std::int64_t count, const Tiling& tiling) {
  record_call(decode_boxes, stream, boxes, anchors, strides, out, batch, count, tiling);
  Call call("decode_boxes");
  const std::int64_t n = call.count({batch, 4, count});
  call.reads("boxes", boxes, n);
  call.reads("anchors", anchors, 2 * count);
  call.reads("strides", strides, count);
  call.writes("out", out, n, {"boxes"});
  if (n == 0) return;
  Plan plan(call, stream, Job::DecodeBoxes, tiling, count, {boxes, anchors, strides, out});
  plan.align_to(count);
  plan.launch(kernels::DecodeBoxes<float>({plan.block}, plan.options()), batch * cdiv(count, plan.block),
              {boxes, anchors, strides, out, count});
}

}  // namespace tegula::detail::untyped
