"""Triton's matmul and attention over plain pointers, which it pipelines unasked."""

import math
from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

import tensors
from families import attention, matmul
from sweep import Workload, grid, swept_case

_SIDE = 4096
_HEADS = (4, 16, 8192, 128)
_LOWEST = tl.constexpr(float("-inf"))


@triton.jit
def _matmul_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    rows: tl.constexpr,
    cols: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    row, col = tl.swizzle2d(
        tl.program_id(1), tl.program_id(0), tl.num_programs(1), tl.num_programs(0), 8
    )
    i = (row * rows + tl.arange(0, rows))[:, None]
    j = (col * cols + tl.arange(0, cols))[None, :]
    total = tl.zeros((rows, cols), tl.float32)
    for done in range(0, k, depth):
        step = done + tl.arange(0, depth)
        x = tl.load(a + i * k + step[None, :], (i < m) & (step[None, :] < k), 0)
        y = tl.load(b + step[:, None] * n + j, (step[:, None] < k) & (j < n), 0)
        total = tl.dot(x, y, total)
    tl.store(c + i * n + j, total, (i < m) & (j < n))


@triton.jit
def _attention_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    width: tl.constexpr,
    queries: tl.constexpr,
    keys: tl.constexpr,
) -> None:
    head = tl.program_id(1) * length * width
    i = (tl.program_id(0) * queries + tl.arange(0, queries))[:, None]
    d = tl.arange(0, width)[None, :]
    query = tl.load(q + head + i * width + d, i < length, 0)
    peak = tl.full((queries,), _LOWEST, tl.float32)
    total = tl.zeros((queries,), tl.float32)
    mixed = tl.zeros((queries, width), tl.float32)
    for start in range(0, length, keys):
        j = start + tl.arange(0, keys)
        at = head + j[:, None] * width + d
        scores = tl.dot(query, tl.load(k + at, j[:, None] < length, 0).T)
        scores = tl.where(j[None, :] < length, scores, _LOWEST)
        higher = tl.maximum(peak, tl.max(scores, 1) * scale)
        weights = tl.exp2(scores * scale - higher[:, None])
        decay = tl.exp2(peak - higher)
        total = total * decay + tl.sum(weights, 1)
        value = tl.load(v + at, j[:, None] < length, 0)
        mixed = tl.dot(weights.to(value.dtype), value, mixed * decay[:, None])
        peak = higher
    tl.store(out + head + i * width + d, mixed * (1 / total)[:, None], i < length)


def _matmul() -> Workload:
    a, b, out = matmul.operands("bf16", _SIDE, _SIDE, _SIDE)

    def launch(tiling: tuple[int, ...]) -> Tensor:
        rows, cols, depth, warps, stages = tiling
        _matmul_kernel[(_SIDE // cols, _SIDE // rows)](
            *(a, b, out, _SIDE, _SIDE, _SIDE, rows, cols, depth),
            num_warps=warps,
            num_stages=stages,
        )
        return out

    tilings = (
        (128, 256, 64, 8, 3),
        (128, 256, 64, 8, 4),
        (256, 128, 64, 8, 4),
        (128, 128, 64, 4, 3),
    )
    return Workload(
        out,
        lambda: a.double() @ b.double(),
        tensors.rows_within(1e-2),
        {"triton": grid(launch, tiling=tilings)},
    )


def _attention() -> Workload:
    batch, heads, length, width = _HEADS
    q, k, v = (tensors.normal("bf16", *_HEADS) for _ in range(3))
    out = torch.empty_like(q)
    scale = math.log2(math.e) / math.sqrt(width)

    def launch(tiling: tuple[int, ...]) -> Tensor:
        queries, keys, warps, stages = tiling
        _attention_kernel[(length // queries, batch * heads)](
            *(q, k, v, out, length, scale, width, queries, keys),
            num_warps=warps,
            num_stages=stages,
        )
        return out

    tilings = ((128, 128, 8, 2), (128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 3))
    return Workload(
        out,
        partial(attention.reference, q, k, v, False),
        tensors.rows_within(1e-2),
        {"triton": grid(launch, tiling=tilings)},
    )


# One Triton kernel stands against both of ours: the port, and the port with a pipeline.
CASES = [
    swept_case(f"{name}_pointers{form}/bf16/{shape}", work, "TFLOP/s", prepare)
    for name, shape, work, prepare in (
        ("matmul", f"{_SIDE}x{_SIDE}x{_SIDE}", 2 * _SIDE**3, _matmul),
        (
            "attention",
            "x".join(map(str, _HEADS)),
            4 * math.prod(_HEADS) * _HEADS[2],
            _attention,
        ),
    )
    for form in ("", "_pipelined")
]
