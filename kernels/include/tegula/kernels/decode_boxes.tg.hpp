#pragma once
#include <tegula/dsl.hpp>

namespace tegula::kernels {

/// batch * cdiv(count, BLOCK) programs. `boxes` and `out` are [batch, 4, count], `anchors` [2, count].
template <class T, int BLOCK>
void decode_boxes(const T* boxes, const T* anchors, const T* strides, T* out, int64_t count) {
  const int64_t per_image = cdiv(count, BLOCK), image = program_id(Axis::X) / per_image;
  auto a = program_id(Axis::X) % per_image * BLOCK + arange<0, BLOCK>();
  auto live = a < count;
  const auto plane = [&](int k) { return (4 * image + k) * count + a; };
  auto left = load(boxes + plane(0), live), top = load(boxes + plane(1), live);
  auto right = load(boxes + plane(2), live), bottom = load(boxes + plane(3), live);
  auto x = load(anchors + a, live), y = load(anchors + count + a, live), stride = load(strides + a, live);
  auto x1 = x - left, x2 = x + right;
  auto y1 = y - top, y2 = y + bottom;
  store(out + plane(0), (x1 + x2) * 0.5 * stride, live);
  store<unordered>(out + plane(1), (y1 + y2) * 0.5 * stride, live);
  store<unordered>(out + plane(2), (x2 - x1) * stride, live);
  store<unordered>(out + plane(3), (y2 - y1) * stride, live);
}
TG_KERNEL(DecodeBoxes, decode_boxes, BLOCK = 512);

}  // namespace tegula::kernels
