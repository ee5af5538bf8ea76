"""What the host waits for while `triton.autotune` picks a matrix product's tiles."""

import itertools
import tempfile
from typing import Any

import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

import tensors
import timing
from case import Case, Measurement
from families.matmul import operands
from families.matmul_kernels import Tiling, compute_tile, matmul

_SIZE = 4096
_DEPTH = 64


def _cut_in_tiles(arguments: dict[str, Any]) -> None:
    rows, cols = arguments["tile_m"], arguments["tile_n"]
    arguments["a"].block_shape = [rows, _DEPTH]
    arguments["b"].block_shape = [_DEPTH, cols]
    arguments["c"].block_shape = [rows, cols]


_CANDIDATES = [
    triton.Config(
        {"tile_m": rows, "tile_n": cols},
        num_stages=stages,
        num_warps=warps,
        pre_hook=_cut_in_tiles,
    )
    for rows, cols, stages, warps in itertools.product(
        (64, 128), (64, 128, 256), (3, 4), (4, 8)
    )
]


@triton.jit
def _product_kernel(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor_descriptor,
    size: tl.constexpr,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
) -> None:
    compute_tile(a, b, c, None, tl.program_id(0), size, size, size)


def _grid(candidate: dict[str, int]) -> tuple[int]:
    return (_SIZE // candidate["tile_m"] * (_SIZE // candidate["tile_n"]),)


def _describe(matrix: Tensor) -> TensorDescriptor:
    """Each candidate sets its own block shape before it runs."""
    return TensorDescriptor.from_tensor(matrix, [_DEPTH, _DEPTH])


def _autotune() -> Measurement:
    a, b, out = operands("bf16", _SIZE, _SIZE, _SIZE)
    tuned = triton.autotune(_CANDIDATES, key=["size"])(_product_kernel)
    with tempfile.TemporaryDirectory() as empty, triton.knobs.cache.scope():
        triton.knobs.cache.dir = empty
        # Warms the process with a specialisation that is no candidate.
        matmul(a, b, out, None, Tiling(64, 64, 32, 4, 2))
        tensors.poison(out)
        microseconds = timing.first_result_microseconds(
            lambda: tuned[_grid](_describe(a), _describe(b), _describe(out), _SIZE)
        )
    tensors.rows_within(1e-2)(out, a.double() @ b.double())
    return Measurement(microseconds, str(tuned.best_config))


CASES = [Case("tune/matmul", {"triton": _autotune})]
