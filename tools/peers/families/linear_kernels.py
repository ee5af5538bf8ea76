"""Triton's quantised linear layers and grouped product."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

import gpu

GROUP = 128
_GROUP = tl.constexpr(GROUP)


class Tiling(NamedTuple):
    m: int
    n: int
    k: int
    warps: int
    stages: int
    # Each split of K writes an f32 product, and a second kernel adds them.
    splits: int = 1


@triton.jit
def _add_splits(
    parts: tl.tensor, out: tl.tensor, count: tl.constexpr, splits: tl.constexpr
) -> None:
    i = tl.program_id(0) * 512 + tl.arange(0, 512)
    part = tl.arange(0, splits)[:, None] * count
    tl.store(out + i, tl.sum(tl.load(parts + part + i, i < count), 0), i < count)


@triton.jit
def _dequantised(
    w: tl.tensor,
    scales: tl.tensor,
    zeros: tl.tensor,
    rows: tl.tensor,
    first: tl.tensor,
    k: tl.constexpr,
    tile_k: tl.constexpr,
) -> tl.tensor:
    pairs = tl.load(
        w + rows[:, None] * (k // 2) + first // 2 + tl.arange(0, tile_k // 2)
    )
    group = rows[:, None] * (k // _GROUP) + first // _GROUP
    # As the low bits of a bf16 128, a level needs no conversion.
    levels = tl.interleave(pairs & 15, pairs >> 4).to(tl.uint16) | 0x4300
    zero = (tl.load(zeros + group).to(tl.uint16) | 0x4300).to(tl.bfloat16, bitcast=True)
    return (levels.to(tl.bfloat16, bitcast=True) - zero) * tl.load(scales + group)


@triton.jit
def _linear(
    x: tl.tensor,
    w: tl.tensor,
    x_scales: tl.tensor,
    w_scales: tl.tensor,
    zeros: tl.tensor,
    out: tl.tensor,
    kind: tl.constexpr,
    m: tl.constexpr,
    n: tl.constexpr,
    k: tl.constexpr,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    splits: tl.constexpr,
) -> None:
    """Computes w xᵀ, so that the weights fill the tensor cores' rows."""
    tokens = tl.program_id(0) * tile_m + tl.arange(0, tile_m)
    rows = tl.program_id(1) * tile_n + tl.arange(0, tile_n)
    sums = tl.zeros((tile_n, tile_m), tl.float32)
    for step in range(k // splits // tile_k):
        first = tl.program_id(2) * (k // splits) + step * tile_k
        depth = first + tl.arange(0, tile_k)
        inputs = tl.load(x + tokens[None, :] * k + depth[:, None], tokens[None, :] < m)
        if kind == "int4":
            weights = _dequantised(w, w_scales, zeros, rows, first, k, tile_k)
            sums = tl.dot(weights, inputs, sums)
        elif kind == "rows":
            weights = tl.load(w + rows[:, None] * k + depth[None, :])
            sums = tl.dot(weights, inputs, sums, max_num_imprecise_acc=tile_k)
        else:
            weights = tl.load(w + rows[:, None] * k + depth[None, :])
            band = tl.program_id(1) * tile_n // _GROUP
            scale = tl.load(w_scales + band * (k // _GROUP) + first // _GROUP)
            scale *= tl.load(x_scales + first // _GROUP * m + tokens, tokens < m)
            sums += tl.dot(weights, inputs) * scale[None, :]
    if kind == "rows":
        sums *= tl.load(w_scales + rows)[:, None]
        sums *= tl.load(x_scales + tokens, tokens < m)[None, :]
    place = (tl.program_id(2) * m + tokens[None, :]) * n + rows[:, None]
    tl.store(out + place, sums, tokens[None, :] < m)


@triton.jit
def _one_token(
    x: tl.tensor,
    w: tl.tensor,
    x_scales: tl.tensor,
    w_scales: tl.tensor,
    zeros: tl.tensor,
    out: tl.tensor,
    kind: tl.constexpr,
    k: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * tile_n + tl.arange(0, tile_n)[:, None]
    if kind == "int4":
        sums = tl.zeros((tile_n, tile_k // 8), tl.float32)
        for first in range(0, k // 8, tile_k // 8):
            word = first + tl.arange(0, tile_k // 8)[None, :]
            words = tl.load(w.to(tl.pointer_type(tl.uint32)) + rows * (k // 8) + word)
            group = rows * (k // _GROUP) + word // (_GROUP // 8)
            zero = tl.load(zeros + group).to(tl.float32) + 8388608.0
            part = tl.zeros_like(sums)
            for nibble in tl.static_range(8):
                level = (words >> 4 * nibble & 15) | 0x4B000000
                value = tl.load(x + 8 * word + nibble).to(tl.float32)
                part += (level.to(tl.float32, bitcast=True) - zero) * value
            sums += part * tl.load(w_scales + group)
        total = tl.sum(sums, 1, keep_dims=True)
    else:
        products = tl.zeros((tile_n, tile_k), tl.float32)
        for first in range(0, k, tile_k):
            depth = first + tl.arange(0, tile_k)[None, :]
            weights = tl.load(w + rows * k + depth).to(tl.float32)
            products += weights * tl.load(x + depth).to(tl.float32)
        scale = tl.load(w_scales + rows) * tl.load(x_scales)
        total = tl.sum(products, 1, keep_dims=True) * scale
    tl.store(out + rows, total)


def linear(
    kind: str, operands: tuple[Tensor, ...], out: Tensor, tiling: Tiling
) -> Tensor:
    """`operands` are x, w, their scales and the zero points. With 1 row, no `dot`."""
    (m, n), k = out.shape, operands[0].shape[1]
    options = {"num_warps": tiling.warps, "num_stages": tiling.stages}
    if tiling.m == 1:
        _one_token[(n // tiling.n,)](*operands, out, kind, k, *tiling[1:3], **options)
        return out
    splits = tiling.splits
    parts = out if splits == 1 else out.new_empty(splits, m, n, dtype=torch.float32)
    _linear[(triton.cdiv(m, tiling.m), n // tiling.n, splits)](
        *operands, parts, kind, m, n, k, *tiling[:3], splits, **options
    )
    if splits > 1:
        _add_splits[(triton.cdiv(m * n, 512),)](parts, out, m * n, splits)
    return out


@triton.jit
def _dequantise(
    w: tl.tensor, scales: tl.tensor, zeros: tl.tensor, out: tl.tensor, k: tl.constexpr
) -> None:
    rows = tl.program_id(1) * 32 + tl.arange(0, 32)
    first = tl.program_id(0) * _GROUP
    weights = _dequantised(w, scales, zeros, rows, first, k, _GROUP)
    tl.store(out + rows[:, None] * k + first + tl.arange(0, _GROUP), weights)


def dequantise_for_cublas(operands: tuple[Tensor, ...], out: Tensor) -> Tensor:
    x, w, _, scales, zeros = operands
    n, k = out.shape[1], x.shape[1]
    weights = x.new_empty(n, k)
    _dequantise[(k // GROUP, n // 32)](w, scales, zeros, weights, k)
    return torch.mm(x, weights.T, out=out)


@triton.jit
def _grouped(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor,
    sizes: tl.tensor,
    groups: tl.constexpr,
    n: tl.constexpr,
    k: tl.constexpr,
) -> None:
    tile_m: tl.constexpr = a.block_shape[0]
    tile_k: tl.constexpr = a.block_shape[1]
    tile_n: tl.constexpr = b.block_shape[0]
    size = tl.load(sizes + tl.arange(0, groups))
    tiles = tl.cdiv(size, tile_m) * tl.cdiv(n, tile_n)
    tile_ends = tl.cumsum(tiles, 0)
    for tile in range(tl.program_id(0), tl.sum(tiles), tl.num_programs(0)):
        before = tile_ends <= tile
        group = tl.sum(before.to(tl.int32))
        rows = tl.load(sizes + group)
        within = tile - tl.sum(tl.where(before, tiles, 0))
        top = within % tl.cdiv(rows, tile_m) * tile_m
        left = within // tl.cdiv(rows, tile_m) * tile_n
        first = tl.sum(tl.where(before, size, 0)) + top
        sums = tl.zeros((tile_m, tile_n), tl.float32)
        for depth in range(0, k, tile_k):
            weights = b.load([group * n + left, depth])
            sums = tl.dot(a.load([first, depth]), weights.T, sums)
        i = tl.arange(0, tile_m)[:, None]
        j = left + tl.arange(0, tile_n)[None, :]
        tl.store(c + (first + i) * n + j, sums, (top + i < rows) & (j < n))


def grouped(
    a: Tensor, b: Tensor, sizes: Tensor, out: Tensor, tiling: Tiling, residents: int
) -> Tensor:
    """`b` is [groups, N, K]. So many programs share a multiprocessor, and stay."""
    groups, n, k = b.shape
    _grouped[(residents * gpu.describe().multiprocessors,)](
        TensorDescriptor.from_tensor(a, [tiling.m, tiling.k]),
        TensorDescriptor.from_tensor(b.view(-1, k), [tiling.n, tiling.k]),
        out,
        sizes,
        groups,
        n,
        k,
        num_warps=tiling.warps,
        num_stages=tiling.stages,
    )
    return out
