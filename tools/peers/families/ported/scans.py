"""The twins of chunked recurrences: Mamba-2's scan and the gated delta rule."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

import tensors
from families.ported.port import Blocks, Launch, Port, Problem


@triton.jit
def _ssd_kernel(
    cb: tl.tensor,
    x: tl.tensor,
    out: tl.tensor,
    dt: tl.tensor,
    decay: tl.tensor,
    c: tl.tensor,
    states: tl.tensor,
    skip: tl.tensor,
    chunk: tl.tensor,
    dim: tl.tensor,
    state: tl.tensor,
    batch: tl.tensor,
    length: tl.tensor,
    ratio: tl.tensor,
    cb_b: tl.tensor,
    cb_c: tl.tensor,
    cb_g: tl.tensor,
    cb_m: tl.tensor,
    cb_k: tl.tensor,
    x_b: tl.tensor,
    x_t: tl.tensor,
    x_h: tl.tensor,
    x_d: tl.tensor,
    o_b: tl.tensor,
    o_t: tl.tensor,
    o_h: tl.tensor,
    o_d: tl.tensor,
    dt_b: tl.tensor,
    dt_c: tl.tensor,
    dt_h: tl.tensor,
    dt_t: tl.tensor,
    c_b: tl.tensor,
    c_t: tl.tensor,
    c_g: tl.tensor,
    c_n: tl.tensor,
    s_b: tl.tensor,
    s_c: tl.tensor,
    s_h: tl.tensor,
    s_d: tl.tensor,
    s_n: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    STATE: tl.constexpr,
) -> None:
    """By the algorithm of Mamba-2's chunk-scan kernel."""
    pc = tl.program_id(1) // batch
    pb = tl.program_id(1) - pc * batch
    ph = tl.program_id(2)
    pm = tl.program_id(0) // tl.cdiv(dim, BN)
    pn = tl.program_id(0) % tl.cdiv(dim, BN)
    cb += pb * cb_b + pc * cb_c + ph // ratio * cb_g
    x += pb * x_b + pc * chunk * x_t + ph * x_h
    dt += pb * dt_b + pc * dt_c + ph * dt_h
    decay += pb * dt_b + pc * dt_c + ph * dt_h
    c += pb * c_b + pc * chunk * c_t + ph // ratio * c_g
    states += pb * s_b + pc * s_c + ph * s_h
    i = pm * BM + tl.arange(0, BM)
    j = pn * BN + tl.arange(0, BN)
    decay_i = tl.load(decay + i * dt_t, i < chunk, 0.0)
    limit = min(chunk, length - pc * chunk)
    n = tl.arange(0, STATE)
    left = tl.load(
        c + (i[:, None] * c_t + n[None, :] * c_n),
        (i[:, None] < limit) & (n[None, :] < state),
        0.0,
    )
    right = tl.load(
        states + (j[None, :] * s_d + n[:, None] * s_n),
        (n[:, None] < state) & (j[None, :] < dim),
        0.0,
    )
    acc = tl.dot(left, right) * tl.exp(decay_i)[:, None]
    kk = tl.arange(0, BK)
    pcb = cb + (i[:, None] * cb_m + kk[None, :] * cb_k)
    px = x + (kk[:, None] * x_t + j[None, :] * x_d)
    pdt = dt + kk * dt_t
    pdecay = decay + kk * dt_t
    for k in range(0, min((pm + 1) * BM, limit), BK):
        w = tl.load(pcb, (i[:, None] < chunk) & (kk[None, :] < chunk - k), 0.0)
        decay_k = tl.load(pdecay, kk < chunk - k, 0.0)
        w *= tl.exp(tl.minimum(decay_i[:, None] - decay_k[None, :], 0.0))
        w *= tl.load(pdt, kk < chunk - k, 0.0)
        w = tl.where(i[:, None] >= k + kk[None, :], w, 0.0)
        inputs = tl.load(px, (kk[:, None] < limit - k) & (j[None, :] < dim), 0.0)
        acc += tl.dot(w.to(inputs.dtype), inputs)
        pcb += BK * cb_k
        px += BK * x_t
        pdt += BK * dt_t
        pdecay += BK * dt_t
    live = (i[:, None] < limit) & (j[None, :] < dim)
    residual = tl.load(x + (i[:, None] * x_t + j[None, :] * x_d), live, 0.0)
    acc += residual.to(tl.float32) * tl.load(skip + ph)
    out += pb * o_b + pc * chunk * o_t + ph * o_h
    tl.store(out + (o_t * i[:, None] + j[None, :] * o_d), acc, live)


@triton.jit
def _delta_rule_kernel(
    k: tl.tensor,
    w: tl.tensor,
    u: tl.tensor,
    gate: tl.tensor,
    corrected: tl.tensor,
    states: tl.tensor,
    heads: tl.tensor,
    length: tl.tensor,
    dv: tl.tensor,
    stride_kb: tl.tensor,
    stride_kt: tl.tensor,
    stride_kh: tl.tensor,
    stride_kd: tl.tensor,
    stride_ub: tl.tensor,
    stride_ut: tl.tensor,
    stride_uh: tl.tensor,
    stride_ud: tl.tensor,
    stride_gb: tl.tensor,
    stride_gt: tl.tensor,
    stride_gh: tl.tensor,
    stride_sb: tl.tensor,
    stride_sc: tl.tensor,
    stride_sh: tl.tensor,
    stride_sk: tl.tensor,
    stride_sv: tl.tensor,
    BV: tl.constexpr,
    CHUNK: tl.constexpr,
    DK: tl.constexpr,
) -> None:
    """The pass that carries the state, by flash-linear-attention's algorithm."""
    b = tl.program_id(1) // heads
    h = tl.program_id(1) % heads
    j = tl.program_id(0) * BV + tl.arange(0, BV)[None, :]
    t = tl.arange(0, CHUNK)
    d = tl.arange(0, DK)
    k_head = b * stride_kb + h * stride_kh
    u_head = b * stride_ub + h * stride_uh
    pk = k + k_head + (d[:, None] * stride_kd + t[None, :] * stride_kt)
    pw = w + k_head + (t[:, None] * stride_kt + d[None, :] * stride_kd)
    pu = u + u_head + (t[:, None] * stride_ut + j * stride_ud)
    pc = corrected + u_head + (t[:, None] * stride_ut + j * stride_ud)
    ps = (
        states
        + b * stride_sb
        + h * stride_sh
        + (d[:, None] * stride_sk + j * stride_sv)
    )
    gate += b * stride_gb + h * stride_gh
    state = tl.zeros((DK, BV), tl.float32)
    for start in range(0, length, CHUNK):
        live = start + t < length
        tl.store(ps, state, j < dv)
        weights = tl.load(pw, live[:, None], 0.0)
        value = tl.load(pu, live[:, None] & (j < dv), 0.0)
        value -= tl.dot(weights, state.to(weights.dtype))
        tl.store(pc, value, live[:, None] & (j < dv))
        last = tl.load(gate + (min(start + CHUNK, length) - 1) * stride_gt)
        g = tl.load(gate + (start + t) * stride_gt, live, 0.0)
        value = value * tl.where(live, tl.exp(last - g), 0.0)[:, None]
        state = state * tl.exp(last)
        key_t = tl.load(pk, live[None, :], 0.0)
        state += tl.dot(key_t, value.to(key_t.dtype))
        pk += CHUNK * stride_kt
        pw += CHUNK * stride_kt
        pu += CHUNK * stride_ut
        pc += CHUNK * stride_ut
        ps += stride_sc


def ssd(batch: int, chunks: int, chunk: int, heads: int, dim: int, n: int) -> Problem:
    """All the heads are in one group."""
    length = chunks * chunk
    cb = tensors.normal("f32", batch, chunks, 1, chunk, chunk)
    x = tensors.normal("bf16", batch, length, heads, dim)
    c = tensors.normal("bf16", batch, length, 1, n)
    states = tensors.normal("bf16", batch, chunks, heads, dim, n).mul_(0.1)
    skip, out = tensors.normal("f32", heads), torch.empty_like(x)
    dt = cb.new_empty(batch, heads, chunks, chunk).uniform_(0, 0.1)
    decay = -0.3 * dt.cumsum(3)
    sizes = (chunk, dim, n, batch, length, heads)
    strided = (cb, x, out, dt.transpose(1, 2), c, states)
    strides = [stride for array in strided for stride in array.stride()]

    def launch(t: Blocks) -> Launch:
        return Launch(
            (triton.cdiv(chunk, t.m) * triton.cdiv(dim, t.n), batch * chunks, heads),
            (cb, x, out, dt, decay, c, states, skip, *sizes, *strides),
            {"BM": t.m, "BN": t.n, "BK": t.k, "STATE": n},
        )

    def sequence(b: int) -> Tensor:
        inputs = x[b].float().view(chunks, chunk, heads, dim)
        left = c[b].float().view(chunks, chunk, n)
        weights = (decay[b, :, :, :, None] - decay[b, :, :, None, :]).exp().tril()
        weights *= dt[b, :, :, None, :] * cb[b, :, 0]
        carried = torch.einsum("cin,chdn->cihd", left, states[b].float())
        y = carried * decay[b].exp().permute(1, 2, 0)[..., None]
        y += torch.einsum("hcij,cjhd->cihd", weights, inputs) + inputs * skip[:, None]
        return y.flatten(0, 1)

    def reference() -> Tensor:
        return torch.stack([sequence(b) for b in range(batch)])

    return Problem(_ssd_kernel, launch, out, reference, tensors.rows_within(2e-2))


def delta_rule(
    batch: int, length: int, heads: int, dk: int, dv: int, chunk: int
) -> Problem:
    k = tensors.normal("bf16", batch, length, heads, dk).mul_(dk**-0.5)
    w = torch.randn_like(k).mul_(0.5 * dk**-0.5)
    u = tensors.normal("bf16", batch, length, heads, dv)
    steps = -0.02 * torch.rand(batch, length, heads, device=tensors.DEVICE)
    gate = torch.cat([part.cumsum(1) for part in steps.split(chunk, 1)], 1)
    corrected = torch.empty_like(u)
    states = u.new_empty(batch, triton.cdiv(length, chunk), heads, dk, dv)
    strides = (*k.stride(), *u.stride(), *gate.stride(), *states.stride())

    def launch(t: Blocks) -> Launch:
        return Launch(
            (triton.cdiv(dv, t.n), batch * heads),
            (k, w, u, gate, corrected, states, heads, length, dv, *strides),
            {"BV": t.n, "CHUNK": chunk, "DK": dk},
        )

    def reference() -> tuple[Tensor, Tensor]:
        state = gate.new_zeros(batch, heads, dk, dv)
        values, starts = [], []
        parts = (x.float().transpose(1, 2).split(chunk, 2) for x in (k, w, u, gate))
        for key, weights, value, g in zip(*parts, strict=True):
            starts.append(state)
            values.append(value - weights @ state)
            last = g[:, :, -1:]
            remaining = values[-1] * (last - g).exp()[..., None]
            state = state * last.exp()[..., None] + key.mT @ remaining
        return torch.cat(values, 2).transpose(1, 2), torch.stack(starts, 1)

    check = tensors.rows_within(2e-2)
    return Problem(_delta_rule_kernel, launch, (corrected, states), reference, check)


PORTS = [
    Port(
        "ssd",
        "bf16",
        4 * 4096 * 64 * 64 * (2 * 128 + 256),
        "TFLOP/s",
        partial(ssd, 4, 16, 256, 64, 64, 128),
        (
            Blocks(64, 64, 32, 4),
            Blocks(128, 64, 32, 4),
            Blocks(128, 64, 64, 8),
            Blocks(64, 64, 64, 4),
        ),
    ),
    Port(
        "delta_rule",
        "bf16",
        4 * 4 * 2048 * 32 * 128 * 128,
        "TFLOP/s",
        partial(delta_rule, 4, 2048, 32, 128, 128, 64),
        (
            Blocks(n=64),
            Blocks(n=64, stages=2),
            Blocks(n=32),
            Blocks(n=32, stages=2),
            Blocks(n=64, warps=8),
        ),
    ),
]
