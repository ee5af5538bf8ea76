"""The Triton twins of the kernels in tools/bench/kernels/ported."""

from families.ported import attention, products, rows, scans
from families.ported.port import compile_case, run_case

PORTS = [*scans.PORTS, *attention.PORTS, *products.PORTS, *rows.PORTS]

CASES = [
    *(run_case("ported", port) for port in PORTS),
    # Triton pipelines loops unasked, so one twin serves both of our forms.
    *(run_case("ported_pipelined", port) for port in PORTS if port.pipelined),
    *(compile_case(port) for port in PORTS),
]
