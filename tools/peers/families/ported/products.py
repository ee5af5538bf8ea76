"""Data and references for the twins that are one matrix product."""

from functools import partial

import torch
from torch import Tensor
from triton import cdiv

import tensors
from families.ported import product_kernels as kernels
from families.ported.port import Blocks, Launch, Port, Problem


def tutorial(m: int, n: int, k: int) -> Problem:
    a, b = tensors.normal("f16", m, k), tensors.normal("f16", k, n).mul_(k**-0.5)
    c = a.new_empty(m, n)

    def launch(t: Blocks) -> Launch:
        return Launch(
            (cdiv(m, t.m) * cdiv(n, t.n),),
            (a, b, c, m, n, k, *a.stride(), *b.stride(), *c.stride()),
            {"BM": t.m, "BN": t.n, "BK": t.k, "GROUP": 8},
        )

    check = tensors.rows_within(2e-3)
    return Problem(kernels.tutorial, launch, c, lambda: a.float() @ b.float(), check)


def moe(tokens: int, experts: int, top: int, n: int, k: int) -> Problem:
    valid = tokens * top
    a = tensors.normal("bf16", tokens, k)
    b = tensors.normal("bf16", experts, n, k).mul_(k**-0.5).mT
    weights, c = tensors.normal("f32", valid), a.new_empty(valid, n)
    route = torch.rand(tokens, experts).argsort(1)[:, :top].flatten()
    entries = [(route == e).nonzero().flatten().tolist() for e in range(experts)]

    def launch(t: Blocks) -> Launch:
        order: list[int] = []
        tile_experts: list[int] = []
        for expert, own in enumerate(entries):
            order += own + [valid] * (-len(own) % t.m)
            tile_experts += [expert] * cdiv(len(own), t.m)
        lists = map(tensors.integers, (order, tile_experts, [len(order)]))
        strides = (*a.stride(), *b.stride(), *c.stride())
        return Launch(
            (len(tile_experts) * cdiv(n, t.n),),
            (a, b, c, weights, *lists, n, k, len(order), valid, *strides),
            {"BM": t.m, "BN": t.n, "BK": t.k, "GROUP": 8, "TOP_K": top},
        )

    def reference() -> Tensor:
        expected = weights.new_empty(valid, n)
        for expert, own in enumerate(entries):
            rows = tensors.integers(own).long()
            expected[rows] = a[rows // top].float() @ b[expert].float()
        return expected * weights[:, None]

    return Problem(kernels.moe, launch, c, reference, tensors.rows_within(1e-2))


def block_fp8(m: int, n: int, k: int, group: int) -> Problem:
    a = tensors.normal("f32", m, k).to(torch.float8_e4m3fn)
    b = tensors.normal("f32", n, k).to(torch.float8_e4m3fn).T
    a_scales = tensors.normal("f32", m, cdiv(k, group))
    b_scales = tensors.normal("f32", cdiv(n, group), cdiv(k, group)).T
    c = tensors.normal("bf16", m, n)
    arrays = (a, b, c, a_scales, b_scales)
    strides = [stride for array in arrays for stride in array.stride()]

    def launch(t: Blocks) -> Launch:
        return Launch(
            (cdiv(m, t.m) * cdiv(n, t.n),),
            (*arrays, m, n, k, group, group, *strides),
            {"BM": t.m, "BN": t.n, "BK": t.k, "GROUP": 32},
        )

    def reference() -> Tensor:
        left = a_scales.repeat_interleave(group, 1)[:, :k]
        right = b_scales.repeat_interleave(group, 0).repeat_interleave(group, 1)
        return (a.float() * left) @ (b.float() * right[:k, :n])

    return Problem(kernels.block_fp8, launch, c, reference, tensors.rows_within(1e-2))


def awq(m: int, n: int, k: int, group: int) -> Problem:
    def words(rows: int) -> Tensor:
        shape = (rows, n // 2)
        return torch.randint(256, shape, dtype=torch.uint8, device=a.device).view(
            torch.int32
        )

    def levels(packed: Tensor) -> Tensor:
        shifts = 4 * tensors.integers([0, 4, 1, 5, 2, 6, 3, 7])
        return (packed[:, :, None] >> shifts & 0xF).flatten(1).float()

    a = tensors.normal("f16", m, k)
    b, zero_points, c = words(k), words(cdiv(k, group)), a.new_empty(m, n)
    scales = a.new_empty(cdiv(k, group), n).uniform_(0.001, 0.005)
    arrays = (a, b, c, zero_points, scales)
    strides = [stride for array in arrays for stride in array.stride()]

    def launch(t: Blocks) -> Launch:
        return Launch(
            (cdiv(m, t.m) * cdiv(n, t.n),),
            (*arrays, m, n, k, group, *strides),
            {"BM": t.m, "BN": t.n, "BK": t.k},
        )

    def reference() -> Tensor:
        g = torch.arange(k, device=a.device) // group
        return a.float() @ ((levels(b) - levels(zero_points)[g]) * scales[g].float())

    return Problem(kernels.awq, launch, c, reference, tensors.rows_within(2e-3))


def convolution(
    batch: int, height: int, width: int, channels: int, filters: int, step: int
) -> Problem:
    """3 x 3 taps, padded by 1. Channels are last in all three tensors."""
    out_h, out_w = cdiv(height, step), cdiv(width, step)
    x = tensors.normal("bf16", batch, height, width, channels)
    w = tensors.normal("bf16", filters, 3, 3, channels).mul_((9 * channels) ** -0.5)
    bias = tensors.normal("bf16", filters)
    out = x.new_empty(batch, out_h, out_w, filters)
    sizes = (batch, channels, height, width, filters, out_h, out_w, step, step, 1, 1)
    strides = [array.stride(axis) for array in (x, w, out) for axis in (0, 3, 1, 2)]

    def launch(t: Blocks) -> Launch:
        return Launch(
            (cdiv(batch * out_h * out_w, t.m), cdiv(filters, t.n)),
            (x, w, bias, out, *sizes, *strides),
            {"BM": t.m, "BN": t.n, "BK": t.k, "TAPS_H": 3, "TAPS_W": 3},
        )

    def reference() -> Tensor:
        image, taps = (array.float().permute(0, 3, 1, 2) for array in (x, w))
        result = torch.nn.functional.conv2d(image, taps, bias.float(), step, 1)
        return result.permute(0, 2, 3, 1)

    check = tensors.rows_within(1e-2)
    return Problem(kernels.convolution, launch, out, reference, check)


_TILES = (
    Blocks(128, 256, 64, 8, 4),
    Blocks(128, 256, 64, 8, 3),
    Blocks(128, 128, 64, 8, 3),
    Blocks(64, 128, 64, 4, 4),
)

PORTS = [
    Port(
        "tutorial",
        "f16",
        2 * 4096**3,
        "TFLOP/s",
        partial(tutorial, 4096, 4096, 4096),
        _TILES,
        pipelined=True,
    ),
    Port(
        "moe",
        "bf16",
        2 * 4096 * 6 * 2816 * 2048,
        "TFLOP/s",
        partial(moe, 4096, 64, 6, 2816, 2048),
        _TILES,
        pipelined=True,
    ),
    Port(
        "convolution",
        "bf16",
        2 * 32 * 56 * 56 * 256 * 9 * 256,
        "TFLOP/s",
        partial(convolution, 32, 56, 56, 256, 256, 1),
        _TILES,
        pipelined=True,
    ),
    Port(
        "block_fp8",
        "f8e4m3",
        2 * 4096 * 4096 * 7168,
        "TFLOP/s",
        partial(block_fp8, 4096, 4096, 7168, 128),
        (
            Blocks(64, 128, 128, 4, 3),
            Blocks(64, 128, 128, 4, 4),
            Blocks(128, 128, 128, 8, 4),
            Blocks(128, 64, 128, 8, 4),
        ),
    ),
    Port(
        "awq",
        "f16",
        2 * 1024 * 14336 * 4096,
        "TFLOP/s",
        partial(awq, 1024, 14336, 4096, 128),
        (Blocks(128, 128, 64, 8), Blocks(128, 128, 64, 4), Blocks(256, 128, 64, 8)),
    ),
]
