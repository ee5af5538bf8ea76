"""Triton's matrix product through TMA descriptors: plain, persistent or split in K."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

import gpu

_BAND = tl.constexpr(8)


class Tiling(NamedTuple):
    m: int
    n: int
    k: int
    warps: int
    stages: int
    persistent: bool = False
    # Storing the tile in two halves frees shared memory for one more stage.
    halved: bool = False
    # Each split of K writes an f32 product, and a second kernel adds them.
    splits: int = 1


@triton.jit
def _gelu(x: tl.tensor) -> tl.tensor:
    inner = 0.7978845608 * (x + 0.044715 * x * x * x)
    tanh = tl.inline_asm_elementwise(
        "tanh.approx.f32 $0, $1;", "=f,f", [inner], tl.float32, is_pure=True, pack=1
    )
    return 0.5 * x * (1 + tanh)


@triton.jit
def _store_block(
    c: tl.tensor_descriptor,
    bias: tl.tensor | None,
    row: tl.tensor,
    col: tl.tensor,
    block: tl.tensor,
    n: tl.constexpr,
) -> None:
    if bias is not None:
        cols = col + tl.arange(0, block.shape[1])
        block = _gelu(block + tl.load(bias + cols, cols < n)[None, :])
    c.store([row, col], block.to(c.dtype))


@triton.jit
def compute_tile(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor_descriptor,
    bias: tl.tensor | None,
    tile: tl.tensor,
    m: tl.constexpr,
    n: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    tile_m: tl.constexpr = a.block_shape[0]
    tile_k: tl.constexpr = a.block_shape[1]
    tile_n: tl.constexpr = b.block_shape[1]
    # Tiles run down short bands of rows, so that neighbours share operands in L2.
    per_band = _BAND * tl.cdiv(n, tile_n)
    top = tile // per_band * _BAND
    height = tl.minimum(_BAND, tl.cdiv(m, tile_m) - top)
    row = (top + tile % per_band % height) * tile_m
    col = tile % per_band // height * tile_n
    split = tl.program_id(1)
    total = tl.zeros((tile_m, tile_n), tl.float32)
    for step in range(tl.cdiv(depth, tile_k)):
        inner = split * depth + step * tile_k
        total = tl.dot(a.load([row, inner]), b.load([inner, col]), total)
    row += split * m
    if c.block_shape[1] == tile_n:
        _store_block(c, bias, row, col, total, n)
    else:
        left, right = total.reshape(tile_m, 2, tile_n // 2).permute(0, 2, 1).split()
        _store_block(c, bias, row, col, left, n)
        _store_block(c, bias, row, col + tile_n // 2, right, n)


@triton.jit
def _matmul_kernel(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor_descriptor,
    bias: tl.tensor | None,
    m: tl.constexpr,
    n: tl.constexpr,
    depth: tl.constexpr,
    tiles: tl.constexpr,
    programs: tl.constexpr,
) -> None:
    if programs == tiles:
        compute_tile(a, b, c, bias, tl.program_id(0), m, n, depth)
    else:
        for tile in tl.range(tl.program_id(0), tiles, programs, flatten=True):
            compute_tile(a, b, c, bias, tile, m, n, depth)


@triton.jit
def _add_splits_kernel(
    parts: tl.tensor,
    out: tl.tensor,
    count: tl.constexpr,
    splits: tl.constexpr,
    block: tl.constexpr,
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    total = tl.zeros((block,), tl.float32)
    for split in tl.static_range(splits):
        total += tl.load(parts + split * count + at, at < count)
    tl.store(out + at, total, at < count)


def matmul(
    a: Tensor, b: Tensor, out: Tensor, bias: Tensor | None, tiling: Tiling
) -> Tensor:
    """out = a @ b, or gelu(a @ b + bias) if there is a bias."""
    (m, k), n, splits = a.shape, b.shape[1], tiling.splits
    target = out
    if splits > 1:
        if bias is not None or m % tiling.m or k % (splits * tiling.k):
            raise ValueError("a split product needs whole tiles and no bias")
        target = out.new_empty(splits * m, n, dtype=torch.float32)
    tiles = programs = triton.cdiv(m, tiling.m) * triton.cdiv(n, tiling.n)
    if tiling.persistent:
        programs = min(tiles, gpu.describe().multiprocessors)
    stored_cols = tiling.n // 2 if tiling.halved else tiling.n
    _matmul_kernel[(programs, splits)](
        TensorDescriptor.from_tensor(a, [tiling.m, tiling.k]),
        TensorDescriptor.from_tensor(b, [tiling.k, tiling.n]),
        TensorDescriptor.from_tensor(target, [tiling.m, stored_cols]),
        bias,
        m,
        n,
        k // splits,
        tiles,
        programs,
        num_warps=tiling.warps,
        num_stages=tiling.stages,
    )
    if splits > 1:
        _add_splits_kernel[(triton.cdiv(m * n, 1024),)](
            target, out, m * n, splits, 1024
        )
    return out
