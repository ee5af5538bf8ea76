"""The twins with no `dot`. All four are by Liger-Kernel's algorithms."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

import tensors
from families.ported.port import Blocks, Launch, Port, Problem

_IGNORED, _IGNORE_EVERY = -100, 16
_CAP = 30.0


@triton.jit
def _embedding_kernel(
    table: tl.tensor,
    index: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
) -> None:
    i = tl.program_id(0) * BM + tl.arange(0, BM)
    j = tl.program_id(1) * BN + tl.arange(0, BN)
    rows = tl.load(index + i, i < count, 0)
    live = (i < count)[:, None] & (j < D)[None, :]
    values = tl.load(table + (rows[:, None] * D + j[None, :]), live, 0.0)
    tl.store(out + (i[:, None] * D + j[None, :]), values, live)


@triton.jit
def _capped_cross_entropy_kernel(
    logits: tl.tensor,
    labels: tl.tensor,
    losses: tl.tensor,
    gradient: tl.tensor,
    columns: tl.tensor,
    counted: tl.tensor,
    ignored: tl.tensor,
    cap: tl.tensor,
    stride_xm: tl.tensor,
    stride_xn: tl.tensor,
    stride_gm: tl.tensor,
    stride_gn: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    logits += row * stride_xm
    gradient += row * stride_gm
    label = tl.load(labels + row)
    if label == ignored:
        for start in range(0, columns, BLOCK):
            j = start + tl.arange(0, BLOCK)
            tl.store(gradient + j * stride_gn, 0.0, j < columns)
        tl.store(losses + row, 0.0)
        return
    top = float("-inf")
    total = 0.0
    for start in range(0, columns, BLOCK):
        j = start + tl.arange(0, BLOCK)
        x = tl.load(logits + j * stride_xn, j < columns, 0.0).to(tl.float32)
        x = tl.where(j < columns, cap * libdevice.tanh(x / cap), float("-inf"))
        new_top = tl.maximum(top, tl.max(x))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(x - new_top))
        top = new_top
    for start in range(0, columns, BLOCK):
        j = start + tl.arange(0, BLOCK)
        x = tl.load(logits + j * stride_xn, j < columns, 0.0).to(tl.float32)
        t = libdevice.tanh(x / cap)
        p = tl.exp(cap * t - top) / total
        p = tl.where(j == label, p - 1, p) / counted
        tl.store(gradient + j * stride_gn, p * (1 - t * t), j < columns)
    chosen = cap * libdevice.tanh(
        tl.load(logits + label * stride_xn).to(tl.float32) / cap
    )
    tl.store(losses + row, (top + tl.log(total) - chosen) / counted)


@triton.jit
def _rms_norm_backward_kernel(
    dy: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    rstd: tl.tensor,
    dx: tl.tensor,
    dweight: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    share: tl.tensor,
    stride_dym: tl.tensor,
    stride_dyn: tl.tensor,
    stride_xm: tl.tensor,
    stride_xn: tl.tensor,
    stride_dxm: tl.tensor,
    stride_dxn: tl.tensor,
    stride_dwm: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    first = tl.program_id(0) * share
    j = tl.arange(0, BLOCK)
    live = j < columns
    pdy = dy + first * stride_dym + j * stride_dyn
    px = x + first * stride_xm + j * stride_xn
    pdx = dx + first * stride_dxm + j * stride_dxn
    w = tl.load(weight + j, live, 0.0).to(tl.float32)
    dw = tl.zeros((BLOCK,), tl.float32)
    for row in range(first, min(first + share, rows)):
        grad = tl.load(pdy, live, 0.0).to(tl.float32)
        r = tl.load(rstd + row)
        normed = tl.load(px, live, 0.0).to(tl.float32) * r
        scaled = grad * w
        mean = tl.sum(scaled * normed) / columns
        tl.store(pdx, (scaled - normed * mean) * r, live)
        dw += grad * normed
        pdy += stride_dym
        px += stride_xm
        pdx += stride_dxm
    tl.store(dweight + tl.program_id(0) * stride_dwm + j, dw, live)


@triton.jit
def _rope_kernel(
    q: tl.tensor,
    k: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    q_out: tl.tensor,
    k_out: tl.tensor,
    length: tl.tensor,
    q_heads: tl.tensor,
    k_heads: tl.tensor,
    half: tl.tensor,
    stride_qt: tl.tensor,
    stride_qh: tl.tensor,
    stride_qd: tl.tensor,
    stride_kt: tl.tensor,
    stride_kh: tl.tensor,
    stride_kd: tl.tensor,
    stride_ct: tl.tensor,
    stride_cd: tl.tensor,
    BQ: tl.constexpr,
    BK: tl.constexpr,
    BD: tl.constexpr,
) -> None:
    token = tl.program_id(0)
    position = token % length
    d = tl.arange(0, BD)
    c = tl.load(cosines + position * stride_ct + d * stride_cd, d < half, 0.0)
    s = tl.load(sines + position * stride_ct + d * stride_cd, d < half, 0.0)

    hq = tl.arange(0, BQ)
    q_offset = token * stride_qt + hq[:, None] * stride_qh + d[None, :] * stride_qd
    q_live = (hq[:, None] < q_heads) & (d[None, :] < half)
    q1 = tl.load(q + q_offset, q_live, 0.0).to(tl.float32)
    q2 = tl.load(q + q_offset + half * stride_qd, q_live, 0.0).to(tl.float32)
    tl.store(q_out + q_offset, q1 * c - q2 * s, q_live)
    tl.store(q_out + q_offset + half * stride_qd, q2 * c + q1 * s, q_live)

    hk = tl.arange(0, BK)
    k_offset = token * stride_kt + hk[:, None] * stride_kh + d[None, :] * stride_kd
    k_live = (hk[:, None] < k_heads) & (d[None, :] < half)
    k1 = tl.load(k + k_offset, k_live, 0.0).to(tl.float32)
    k2 = tl.load(k + k_offset + half * stride_kd, k_live, 0.0).to(tl.float32)
    tl.store(k_out + k_offset, k1 * c - k2 * s, k_live)
    tl.store(k_out + k_offset + half * stride_kd, k2 * c + k1 * s, k_live)


def embedding(words: int, count: int, d: int) -> Problem:
    table = tensors.normal("bf16", words, d)
    index = torch.randint(words, (count,), dtype=torch.int32, device=tensors.DEVICE)
    out = table.new_empty(count, d)

    def launch(t: Blocks) -> Launch:
        return Launch(
            (triton.cdiv(count, t.m), triton.cdiv(d, t.n)),
            (table, index, out, count),
            {"BM": t.m, "BN": t.n, "D": d},
        )

    return Problem(
        _embedding_kernel, launch, out, lambda: table[index.long()], tensors.exact
    )


def capped_cross_entropy(rows: int, columns: int) -> Problem:
    logits = tensors.normal("bf16", rows, columns).mul_(5)
    labels = torch.randint(columns, (rows,), device=tensors.DEVICE)
    labels[_IGNORE_EVERY - 1 :: _IGNORE_EVERY] = _IGNORED
    counted = rows - rows // _IGNORE_EVERY
    losses, gradient = tensors.normal("f32", rows), torch.empty_like(logits)
    numbers = (columns, counted, _IGNORED, _CAP, *logits.stride(), *gradient.stride())

    def launch(t: Blocks) -> Launch:
        return Launch(
            (rows,), (logits, labels, losses, gradient, *numbers), {"BLOCK": t.n}
        )

    def reference() -> tuple[Tensor, Tensor]:
        t = (logits.float() / _CAP).tanh()
        loss = torch.nn.functional.cross_entropy(
            _CAP * t, labels, ignore_index=_IGNORED, reduction="none"
        )
        p = (_CAP * t).softmax(1)
        p[torch.arange(rows, device=p.device), labels.clamp(min=0)] -= 1
        p[labels == _IGNORED] = 0
        return loss / counted, p * (1 - t * t) / counted

    check = tensors.elements_within(1e-2)
    return Problem(
        _capped_cross_entropy_kernel, launch, (losses, gradient), reference, check
    )


def rms_norm_backward(rows: int, columns: int, share: int) -> Problem:
    dy, x = (tensors.normal("bf16", rows, columns) for _ in range(2))
    weight, dx = tensors.normal("bf16", columns), torch.empty_like(x)
    rstd = torch.rand(rows, device=tensors.DEVICE) + 0.5
    dweight = rstd.new_empty(triton.cdiv(rows, share), columns)
    strides = (*dy.stride(), *x.stride(), *dx.stride(), dweight.stride(0))

    def launch(_: Blocks) -> Launch:
        return Launch(
            (len(dweight),),
            (dy, x, weight, rstd, dx, dweight, rows, columns, share, *strides),
            {"BLOCK": triton.next_power_of_2(columns)},
        )

    def reference() -> tuple[Tensor, Tensor]:
        normed, scaled = x.float() * rstd[:, None], dy.float() * weight.float()
        mean = (scaled * normed).mean(1, keepdim=True)
        parts = [part.sum(0) for part in (dy.float() * normed).split(share)]
        return (scaled - normed * mean) * rstd[:, None], torch.stack(parts)

    check = tensors.rows_within(5e-3)
    return Problem(_rms_norm_backward_kernel, launch, (dx, dweight), reference, check)


def rope(batch: int, length: int, q_heads: int, k_heads: int, half: int) -> Problem:
    q = tensors.normal("bf16", batch * length, q_heads, 2 * half)
    k = tensors.normal("bf16", batch * length, k_heads, 2 * half)
    frequencies = 1e4 ** (-torch.arange(half, device=tensors.DEVICE) / half)
    angles = torch.arange(length, device=tensors.DEVICE)[:, None] * frequencies
    cosines, sines = angles.cos(), angles.sin()
    outputs = (torch.empty_like(q), torch.empty_like(k))
    strides = (*q.stride(), *k.stride(), *cosines.stride())
    extents = {"BQ": q_heads, "BK": k_heads, "BD": half}

    def launch(_: Blocks) -> Launch:
        return Launch(
            (batch * length,),
            (q, k, cosines, sines, *outputs, length, q_heads, k_heads, half, *strides),
            {name: triton.next_power_of_2(size) for name, size in extents.items()},
        )

    def turned(x: Tensor) -> Tensor:
        c, s = (table.repeat(batch, 1)[:, None] for table in (cosines, sines))
        first, second = x.float().split(half, 2)
        return torch.cat((first * c - second * s, second * c + first * s), 2)

    check = tensors.rows_within(5e-3)
    return Problem(_rope_kernel, launch, outputs, lambda: (turned(q), turned(k)), check)


PORTS = [
    Port(
        "capped_cross_entropy",
        "bf16",
        2 * (960 + 1024) * 256000,
        "GB/s",
        partial(capped_cross_entropy, 1024, 256000),
        (Blocks(n=32768, warps=32), Blocks(n=8192, warps=16), Blocks(n=4096, warps=8)),
    ),
    Port(
        "embedding",
        "bf16",
        4 * 16383 * 4096,
        "GB/s",
        partial(embedding, 65536, 16383, 4096),
        (Blocks(128, 128), Blocks(32, 128), Blocks(8, 256)),
    ),
    Port(
        "rms_norm_backward",
        "bf16",
        6 * 16384 * 4096,
        "GB/s",
        partial(rms_norm_backward, 16384, 4096, 125),
        (Blocks(warps=8), Blocks(warps=16), Blocks(warps=4)),
    ),
    Port(
        "rope",
        "bf16",
        4 * 4 * 4096 * (32 + 8) * 128,
        "GB/s",
        partial(rope, 4, 4096, 32, 8, 64),
        (Blocks(warps=4), Blocks(warps=8), Blocks(warps=2)),
    ),
]
