// The kernels of kernels/ported, each with a problem. tools/peers/README.md defines the cases.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/ports/problem.hpp"

namespace tegula::bench {

enum class Form { FirstWritten, Pipelined };

struct Port {
  std::string name;
  std::string type;
  Work work;
  std::function<void(Problem&)> pose;
  Form form = Form::FirstWritten;
};

/// At a model's sizes with a sweep, or at small and awkward ones with one configuration.
std::vector<Port> all_ports(bool small);

// The parts of that list.
void add_attention_ports(std::vector<Port>& ports, bool small);
void add_product_ports(std::vector<Port>& ports, bool small);
void add_row_ports(std::vector<Port>& ports, bool small);
void add_scan_ports(std::vector<Port>& ports, bool small);

/// A configuration. Each kernel reads the fields that it has constants for.
struct Blocks {
  int m = 0, n = 0, k = 0;
  int warps = 4;
  int stages = 0;
};
using BlockSweep = std::vector<Blocks>;

}  // namespace tegula::bench
