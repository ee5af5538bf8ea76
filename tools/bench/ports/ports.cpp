#include "bench/ports/ports.hpp"

namespace tegula::bench {

std::vector<Port> all_ports(bool small) {
  std::vector<Port> ports;
  // The slowest to compile go first, so that a parallel compile does not end with one core busy.
  add_scan_ports(ports, small);
  add_attention_ports(ports, small);
  add_product_ports(ports, small);
  add_row_ports(ports, small);
  return ports;
}

}  // namespace tegula::bench
