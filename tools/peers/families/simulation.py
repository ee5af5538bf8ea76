"""The everyday kernels of simulations: by hand in CUDA, or from NVIDIA's libraries."""

from case import Case
from native import Program


def _case(name: str, peer: str, size: int, moved_bytes: int) -> Case:
    program = Program("simulation_peers", (name, str(size)))
    return Case(f"simulation/{name}", {peer: program}, moved_bytes, "GB/s")


CASES = [
    _case("f32/seven_points", "cuda", 512, 8 * 512**3),
    _case("f64/seven_points", "cuda", 512, 16 * 512**3),
    _case("f32/lattice_step", "cuda", 256, 8 * 19 * 256**3),
    _case("f64/sparse_product", "cusparse", 128, (12 * 27 + 20) * 128**3),
    _case("c64/fourier", "cufft", 1 << 18, 16 * 256 << 18),
]
