// Charts, as SVG.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tegula::tools {

struct Bar {
  std::string label;
  double value = 0;
  std::string note;  ///< Written after the bar.
  bool highlighted = false;
};

struct BarChart {
  std::string title;
  std::string axis;
  std::vector<Bar> bars;
  /// A value to mark with a line. Bars far beyond it are cut short, so that those near it can be told apart.
  std::optional<double> reference = {};
};

struct RooflinePoint {
  std::string label;
  double flops_per_byte = 0;
  double teraflops = 0;
  bool highlighted = false;
};

struct Roofline {
  double gigabytes_per_second = 0;
  double teraflops = 0;
  std::vector<RooflinePoint> points;
};

/// The bar chart, with the roofline below it if there is one.
std::string to_svg(const BarChart& chart, const std::optional<Roofline>& roofline = {});

}  // namespace tegula::tools
