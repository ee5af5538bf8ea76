"""Linear layers with quantised weights, and the grouped product of experts."""

import itertools
from functools import partial

import torch
from torch import Tensor

import tensors
from families.linear_kernels import (
    GROUP,
    Tiling,
    dequantise_for_cublas,
    grouped,
    linear,
)
from sweep import Workload, grid, swept_case

_ONE_TOKEN = (
    Tiling(1, 4, 2048, 4, 1),
    Tiling(1, 8, 4096, 4, 1),
)
_FEW_TOKENS = (
    Tiling(16, 64, 128, 4, 6),
    Tiling(16, 32, 128, 2, 6),
    Tiling(16, 16, 128, 1, 6),
    Tiling(16, 64, 128, 4, 4, splits=4),
)
_DEEP = (Tiling(16, 64, 256, 4, 5),)
_MANY_TOKENS = (
    Tiling(128, 128, 128, 8, 4),
    Tiling(128, 64, 128, 4, 4),
    Tiling(256, 128, 128, 8, 3),
)
_CHECK = tensors.rows_within(1e-2)


def _tilings(kind: str, m: int) -> tuple[Tiling, ...]:
    if m > 16:
        return _MANY_TOKENS
    return (
        *_FEW_TOKENS,
        *(_DEEP if kind == "rows" else ()),
        *(_ONE_TOKEN if m == 1 else ()),
    )


def _scales(size: float, *shape: int) -> Tensor:
    return (1 + torch.rand(shape, device=tensors.DEVICE)) * size


def _eight_bit(kind: str, m: int, n: int, k: int) -> Workload:
    x, w = (tensors.normal("f32", rows, k).to(torch.float8_e4m3fn) for rows in (m, n))
    out = tensors.normal("bf16", m, n)
    band, groups = (1, 1) if kind == "rows" else (GROUP, k // GROUP)
    x_scales = _scales(1, groups, m).T if groups > 1 else _scales(1, m, 1)
    w_scales = _scales(k**-0.5, n // band, groups)

    def reference() -> Tensor:
        each = w_scales.repeat_interleave(band, 0).repeat_interleave(k // groups, 1)
        inputs = x.float() * x_scales.repeat_interleave(k // groups, 1)
        return inputs @ (w.float() * each).T

    def with_torch() -> Tensor:
        return torch._scaled_mm(
            x, w.T, x_scales, w_scales.T, out_dtype=out.dtype, out=out
        )

    launch = partial(linear, kind, (x, w, x_scales, w_scales, w_scales), out)
    variants = {
        "torch": grid(with_torch),
        "triton": grid(launch, tiling=_tilings(kind, m)),
    }
    return Workload(out, reference, _CHECK, variants)


def _four_bit(m: int, n: int, k: int) -> Workload:
    x, out = tensors.normal("bf16", m, k), tensors.normal("bf16", m, n)
    levels, zeros = (
        torch.randint(16, (n, columns), dtype=torch.uint8, device=tensors.DEVICE)
        for columns in (k, k // GROUP)
    )
    scales = _scales(k**-0.5 / 8, n, k // GROUP).bfloat16()
    even, odd = levels[:, ::2], levels[:, 1::2]
    operands = (x, even | odd << 4, scales, scales, zeros)

    def reference() -> Tensor:
        centred = levels.view(n, -1, GROUP).float() - zeros[:, :, None]
        return x.float() @ (centred * scales[:, :, None]).view(n, k).T

    # PyTorch's weights are (level - 8) * scale + offset, in a layout of its own.
    packed = {
        tiles: torch._convert_weight_to_int4pack(even << 4 | odd, tiles)
        for tiles in (4, 8)
    }
    offsets = ((8 - zeros.float()) * scales).bfloat16()
    pairs = torch.stack((scales.T, offsets.T), 2).contiguous()

    def with_torch(tiles: int) -> Tensor:
        return torch._weight_int4pack_mm(x, packed[tiles], GROUP, pairs)

    variants = {
        "torch": grid(with_torch, tiles=packed),
        "triton": grid(
            partial(linear, "int4", operands, out), tiling=_tilings("int4", m)
        ),
        "triton+cublas": grid(partial(dequantise_for_cublas, operands, out)),
    }
    return Workload(out, reference, _CHECK, variants)


def _experts(groups: int, m: int, n: int, k: int) -> Workload:
    a, out = tensors.normal("bf16", m, k), tensors.normal("bf16", m, n)
    b = tensors.normal("bf16", groups, n, k) * k**-0.5
    shares = list(itertools.accumulate(3 + 3 * g % 7 for g in range(groups)))
    ends = [m * share // shares[-1] for share in shares]
    counts = [end - start for start, end in itertools.pairwise([0, *ends])]
    sizes, offsets = tensors.integers(counts), tensors.integers(ends)

    def reference() -> Tensor:
        return torch.cat(
            [
                rows.float() @ w.float().T
                for rows, w in zip(a.split(counts), b, strict=True)
            ]
        )

    if m >= 64 * groups:
        shapes = [
            (Tiling(128, 256, 64, 8, 3), 1),
            (Tiling(128, 256, 64, 8, 4), 1),
            (Tiling(128, 128, 64, 4, 3), 2),
        ]
    else:
        shapes = [
            (Tiling(16, 64, 256, 4, 3), 2),
            (Tiling(16, 128, 128, 4, 3), 2),
            (Tiling(16, 64, 128, 4, 3), 4),
        ]
    variants = {
        "torch": grid(lambda: torch._grouped_mm(a, b.mT, offsets)),
        "triton": [
            partial(grouped, a, b, sizes, out, tiling=tiling, residents=residents)
            for tiling, residents in shapes
        ],
    }
    return Workload(out, reference, _CHECK, variants)


_N, _K = 14336, 4096
_PEERS = ("torch", "triton")
_LAYERS = (
    ("f8e4m3", partial(_eight_bit, "rows"), (1, 16, 2048)),
    ("f8e4m3_blocks", partial(_eight_bit, "blocks"), (16, 2048)),
    ("i4", _four_bit, (1, 16, 2048)),
)
CASES = [
    *(
        swept_case(
            f"linear/{dtype}/{m}x{_N}x{_K}",
            2 * m * _N * _K,
            "TFLOP/s",
            partial(prepare, m, _N, _K),
            (*_PEERS, "triton+cublas") if dtype == "i4" and m > 16 else _PEERS,
        )
        for dtype, prepare, tokens in _LAYERS
        for m in tokens
    ),
    *(
        swept_case(
            f"grouped_matmul/bf16/{groups}x{m}x{n}x{k}",
            2 * m * n * k,
            "TFLOP/s",
            partial(_experts, groups, m, n, k),
            _PEERS,
        )
        for groups, m, n, k in (
            (8, 8192, 4096, 4096),
            (64, 16384, 2048, 1408),
            (64, 384, 2048, 1408),
        )
    ),
]
