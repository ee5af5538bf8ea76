#include "output/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

namespace tegula::tools {
namespace {

constexpr std::string_view kInk = "#222222";
constexpr std::string_view kGrid = "#e2e2e2";
constexpr std::string_view kPlain = "#a9b4bf";
constexpr std::string_view kAccent = "#b5472a";
constexpr double kMargin = 20;
constexpr double kCharacterWidth = 7.4;  // of the 12-pixel monospace font
constexpr double kPlotWidth = 460;

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&') {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return safe;
}

double width_of(std::string_view text) { return kCharacterWidth * static_cast<double>(text.size()); }

// Grows to hold what is drawn on it.
class Canvas {
 public:
  enum class Anchor { kStart, kMiddle, kEnd };

  void text(double x, double y, std::string_view words, Anchor anchor = Anchor::kStart, bool bold = false) {
    const char* name = anchor == Anchor::kStart ? "start" : anchor == Anchor::kMiddle ? "middle" : "end";
    body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'{}>{}</text>\n", x, y + 4, name,
                         bold ? " font-weight='bold'" : "", escaped(words));
    cover(x + width_of(words) * (anchor == Anchor::kStart ? 1 : anchor == Anchor::kMiddle ? 0.5 : 0), y);
  }

  void line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 1) {
    body_ += fmt::format("<line x1='{:.1f}' y1='{:.1f}' x2='{:.1f}' y2='{:.1f}' stroke='{}' stroke-width='{}'/>\n", x1,
                         y1, x2, y2, colour, width);
    cover(std::max(x1, x2), std::max(y1, y2));
  }

  void dot(double x, double y, std::string_view colour) {
    body_ += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='4.5' fill='{}' stroke='white'/>\n", x, y, colour);
  }

  double bottom() const { return bottom_; }

  std::string svg() const {
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' viewBox='0 0 {0:.0f} {1:.0f}' "
        "font-family='monospace' font-size='12' fill='{2}'>\n<rect width='100%' height='100%' "
        "fill='white'/>\n{3}</svg>\n",
        right_ + kMargin, bottom_ + kMargin, kInk, body_);
  }

 private:
  void cover(double x, double y) {
    right_ = std::max(right_, x);
    bottom_ = std::max(bottom_, y);
  }

  std::string body_;
  double right_ = 0;
  double bottom_ = 0;
};

using Anchor = Canvas::Anchor;

// 1, 2 or 5 times a power of ten, for at most six steps up to `highest`.
double tick_step(double highest) {
  const double power = std::pow(10, std::floor(std::log10(highest / 6)));
  for (const double multiple : {1, 2, 5}) {
    if (highest <= 6 * multiple * power) return multiple * power;
  }
  return 10 * power;
}

void draw(Canvas& canvas, const BarChart& chart) {
  constexpr double kRow = 20;
  constexpr double kTop = kMargin + 18;
  double left = kMargin;
  double highest = chart.reference.value_or(1e-9);
  for (const Bar& bar : chart.bars) {
    left = std::max(left, kMargin + width_of(bar.label) + 8);
    highest = std::max(highest, bar.value);
  }
  if (chart.reference) highest = std::min(highest, 2 * *chart.reference);
  const double step = tick_step(highest);
  const int ticks = static_cast<int>(std::ceil(highest / step));
  const auto x_of = [&](double value) { return left + kPlotWidth * std::min(1.0, value / (ticks * step)); };
  const double bottom = kTop + kRow * static_cast<double>(chart.bars.size());

  canvas.text(kMargin, kMargin, chart.title, Anchor::kStart, true);
  for (int tick = 0; tick <= ticks; ++tick) {
    canvas.line(x_of(tick * step), kTop, x_of(tick * step), bottom, kGrid);
    canvas.text(x_of(tick * step), bottom + 12, fmt::format("{:g}", tick * step), Anchor::kMiddle);
  }
  canvas.text(left + kPlotWidth / 2, bottom + 30, chart.axis, Anchor::kMiddle);
  double y = kTop + kRow / 2;
  for (const Bar& bar : chart.bars) {
    canvas.text(left - 8, y, bar.label, Anchor::kEnd);
    canvas.line(left, y, x_of(bar.value), y, bar.highlighted ? kAccent : kPlain, kRow - 6);
    const double end = x_of(bar.value);
    if (bar.value > ticks * step) canvas.line(end - 16, y + kRow / 2, end - 10, y - kRow / 2, "white", 3);
    canvas.text(left + kPlotWidth + 10, y, bar.note);
    y += kRow;
  }
  if (chart.reference) canvas.line(x_of(*chart.reference), kTop, x_of(*chart.reference), bottom, kInk, 1.5);
}

// Whole decades around some values, laid over a length in pixels.
struct LogAxis {
  LogAxis(double lowest, double highest, double from, double to)
      : first(static_cast<int>(std::floor(std::log10(lowest)))),
        last(static_cast<int>(std::ceil(std::log10(highest)))),
        start(from),
        end(to) {}

  double operator()(double value) const { return start + (end - start) * (std::log10(value) - first) / (last - first); }

  int first;
  int last;
  double start;
  double end;
};

void draw(Canvas& canvas, const Roofline& roofline) {
  const double slope = roofline.gigabytes_per_second / 1e3;
  const double ridge = roofline.teraflops / slope;
  double least_intensity = ridge / 10;
  double most_intensity = ridge * 10;
  double least_rate = roofline.teraflops;
  double most_rate = roofline.teraflops;
  for (const RooflinePoint& point : roofline.points) {
    least_intensity = std::min(least_intensity, point.flops_per_byte / 1.5);
    most_intensity = std::max(most_intensity, point.flops_per_byte * 1.5);
    least_rate = std::min(least_rate, point.teraflops / 1.5);
    most_rate = std::max(most_rate, point.teraflops);
  }
  const double title = canvas.bottom() + 36;
  const LogAxis x(least_intensity, most_intensity, kMargin + 60, kMargin + 60 + kPlotWidth + 100);
  const double leftmost = std::pow(10, x.first);
  const LogAxis y(std::min(least_rate, leftmost * slope), most_rate * 2, title + 300, title + 20);

  canvas.text(kMargin, title, "Roofline: TFLOP/s against FLOPs per byte", Anchor::kStart, true);
  for (int decade = x.first; decade <= x.last; ++decade) {
    const double value = std::pow(10, decade);
    canvas.line(x(value), y.start, x(value), y.end, kGrid);
    canvas.text(x(value), y.start + 14, fmt::format("{:g}", value), Anchor::kMiddle);
  }
  for (int decade = y.first; decade <= y.last; ++decade) {
    const double value = std::pow(10, decade);
    canvas.line(x.start, y(value), x.end, y(value), kGrid);
    canvas.text(x.start - 8, y(value), fmt::format("{:g}", value), Anchor::kEnd);
  }
  const double roof = y(roofline.teraflops);
  canvas.line(x.start, y(leftmost * slope), x(ridge), roof, kInk, 2);
  canvas.line(x(ridge), roof, x.end, roof, kInk, 2);
  canvas.text(x(ridge) - 24, roof, fmt::format("memory: {:.4g} GB/s", roofline.gigabytes_per_second), Anchor::kEnd);
  canvas.text(x.end + 8, roof, fmt::format("arithmetic: {:.3g} TFLOP/s", roofline.teraflops));
  for (const bool highlighted : {false, true}) {
    for (const RooflinePoint& point : roofline.points) {
      if (point.highlighted != highlighted) continue;
      canvas.dot(x(point.flops_per_byte), y(point.teraflops), highlighted ? kAccent : kPlain);
      if (!highlighted) continue;
      // The label goes on the side away from the roof.
      const bool above = point.teraflops > std::min(roofline.teraflops, point.flops_per_byte * slope);
      const double away = above ? -10 : 10;
      canvas.text(x(point.flops_per_byte) + away, y(point.teraflops) + away, point.label,
                  above ? Anchor::kEnd : Anchor::kStart);
    }
  }
}

}  // namespace

std::string to_svg(const BarChart& chart, const std::optional<Roofline>& roofline) {
  Canvas canvas;
  draw(canvas, chart);
  if (roofline) draw(canvas, *roofline);
  return canvas.svg();
}

}  // namespace tegula::tools
