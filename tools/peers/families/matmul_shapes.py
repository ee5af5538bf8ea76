"""Products at shapes from a seeded generator.

tools/bench/cases/matmul_shapes.cpp draws the same ones.
"""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

import tensors
from case import Case
from families.matmul_draw import Shape, seed, shapes
from sweep import Workload, grid, swept_case

_TOLERANCES = {"tf32": 2e-3, "f32": 1e-5, "f64": 1e-13, "i8": 0}


def _matrix(shape: Shape, rows: int, columns: int, transposed: bool) -> Tensor:
    extents = (columns, rows) if transposed else (rows, columns)
    batch = (shape.batch,) if shape.batch > 1 else ()
    drawn = shape.dtype if shape.dtype in tensors.DTYPES else "f32"
    values = tensors.normal(drawn, *batch, *extents)
    if shape.dtype == "i8":
        values = (values * 16).to(torch.int8)
    if shape.dtype == "f8e4m3":
        values = values.to(torch.float8_e4m3fn)
    return values.mT if transposed else values


def _product(shape: Shape) -> Workload:
    a = _matrix(shape, shape.m, shape.k, shape.layout[0] == "t")
    b = _matrix(shape, shape.k, shape.n, shape.layout[1] == "t")
    result = {"i8": torch.int32, "f8e4m3": torch.bfloat16}.get(shape.dtype, a.dtype)
    out = a.new_empty(*a.shape[:-1], shape.n, dtype=result)
    one = torch.ones((), device=tensors.DEVICE)

    def with_torch(library: str) -> Tensor:
        torch.backends.cuda.preferred_blas_library(library)
        torch.backends.cuda.matmul.allow_tf32 = shape.dtype == "tf32"
        try:
            return (torch.bmm if shape.batch > 1 else torch.mm)(a, b, out=out)
        finally:
            torch.backends.cuda.matmul.allow_tf32 = False

    if shape.dtype == "f8e4m3":
        variants = grid(
            lambda: torch._scaled_mm(a, b, one, one, out_dtype=result, out=out)
        )
    elif shape.dtype == "i8":
        variants = grid(lambda: torch._int_mm(a, b, out=out))
    else:
        variants = grid(with_torch, library=("cublas", "cublaslt"))
    check = tensors.rows_within(_TOLERANCES.get(shape.dtype, 1e-2))
    return Workload(out, lambda: a.double() @ b.double(), check, {"cublas": variants})


def _case(shape: Shape) -> Case:
    work = 2 * shape.batch * shape.m * shape.n * shape.k
    prepare = partial(_product, shape)
    case = swept_case(shape.name, work, "TFLOP/s", prepare, ("cublas",))
    return replace(case, compiled_launches=None)


CASES = [_case(shape) for shape in shapes(seed())]
