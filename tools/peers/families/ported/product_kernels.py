"""The twins that are one matrix product."""

import triton
import triton.language as tl


@triton.jit
def tutorial(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    stride_am: tl.tensor,
    stride_ak: tl.tensor,
    stride_bk: tl.tensor,
    stride_bn: tl.tensor,
    stride_cm: tl.tensor,
    stride_cn: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    GROUP: tl.constexpr,
) -> None:
    """By the algorithm of Triton's third tutorial."""
    pid = tl.program_id(0)
    per_group = GROUP * tl.cdiv(n, BN)
    first = pid // per_group * GROUP
    height = min(tl.cdiv(m, BM) - first, GROUP)
    i = (first + pid % per_group % height) * BM + tl.arange(0, BM)
    j = pid % per_group // height * BN + tl.arange(0, BN)
    kk = tl.arange(0, BK)
    pa = a + ((i % m)[:, None] * stride_am + kk[None, :] * stride_ak)
    pb = b + (kk[:, None] * stride_bk + (j % n)[None, :] * stride_bn)
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        x = tl.load(pa, kk[None, :] < k - step * BK, 0.0)
        y = tl.load(pb, kk[:, None] < k - step * BK, 0.0)
        acc = tl.dot(x, y, acc)
        pa += BK * stride_ak
        pb += BK * stride_bk
    pc = c + stride_cm * i[:, None] + stride_cn * j[None, :]
    tl.store(pc, acc, (i[:, None] < m) & (j[None, :] < n))


@triton.jit
def moe(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    weights: tl.tensor,
    order: tl.tensor,
    experts: tl.tensor,
    padded: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    slots: tl.tensor,
    valid: tl.tensor,
    stride_am: tl.tensor,
    stride_ak: tl.tensor,
    stride_be: tl.tensor,
    stride_bk: tl.tensor,
    stride_bn: tl.tensor,
    stride_cm: tl.tensor,
    stride_cn: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    GROUP: tl.constexpr,
    TOP_K: tl.constexpr,
) -> None:
    """By the algorithm of vLLM's fused MoE kernel."""
    pid = tl.program_id(0)
    per_group = GROUP * tl.cdiv(n, BN)
    first = pid // per_group * GROUP
    height = min(tl.cdiv(slots, BM) - first, GROUP)
    pm = first + pid % per_group % height
    pn = pid % per_group // height
    if pm * BM >= tl.load(padded):
        return
    token = tl.load(order + pm * BM + tl.arange(0, BM)).to(tl.int64)
    live = token < valid
    expert = tl.load(experts + pm).to(tl.int64)
    j = (pn * BN + tl.arange(0, BN).to(tl.int64)) % n
    kk = tl.arange(0, BK)
    pa = a + (token[:, None] // TOP_K * stride_am + kk[None, :] * stride_ak)
    pb = b + expert * stride_be + (kk[:, None] * stride_bk + j[None, :] * stride_bn)
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        x = tl.load(pa, live[:, None] & (kk[None, :] < k - step * BK), 0.0)
        y = tl.load(pb, kk[:, None] < k - step * BK, 0.0)
        acc += tl.dot(x, y)
        pa += BK * stride_ak
        pb += BK * stride_bk
    acc = acc * tl.load(weights + token, live, 0)[:, None]
    jc = pn * BN + tl.arange(0, BN)
    pc = c + stride_cm * token[:, None] + stride_cn * jc[None, :]
    tl.store(pc, acc, live[:, None] & (jc[None, :] < n))


@triton.jit
def block_fp8(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    a_scales: tl.tensor,
    b_scales: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    group_n: tl.tensor,
    group_k: tl.tensor,
    stride_am: tl.tensor,
    stride_ak: tl.tensor,
    stride_bk: tl.tensor,
    stride_bn: tl.tensor,
    stride_cm: tl.tensor,
    stride_cn: tl.tensor,
    stride_asm: tl.tensor,
    stride_ask: tl.tensor,
    stride_bsk: tl.tensor,
    stride_bsn: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    GROUP: tl.constexpr,
) -> None:
    """By the algorithm of the block-scaled product in vLLM and SGLang."""
    pid = tl.program_id(0)
    per_group = GROUP * tl.cdiv(n, BN)
    first = pid // per_group * GROUP
    height = min(tl.cdiv(m, BM) - first, GROUP)
    pm = first + pid % height
    pn = pid % per_group // height
    i = (pm * BM + tl.arange(0, BM)) % m
    j = (pn * BN + tl.arange(0, BN)) % n
    kk = tl.arange(0, BK)
    pa = a + (i[:, None] * stride_am + kk[None, :] * stride_ak)
    pb = b + (kk[:, None] * stride_bk + j[None, :] * stride_bn)
    pas = a_scales + i * stride_asm
    pbs = b_scales + j // group_n * stride_bsn
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        x = tl.load(pa, kk[None, :] < k - step * BK, 0.0)
        y = tl.load(pb, kk[:, None] < k - step * BK, 0.0)
        group = step * BK // group_k
        sx = tl.load(pas + group * stride_ask)
        sy = tl.load(pbs + group * stride_bsk)
        acc += tl.dot(x, y) * sx[:, None] * sy[None, :]
        pa += BK * stride_ak
        pb += BK * stride_bk
    ic = pm * BM + tl.arange(0, BM)
    jc = pn * BN + tl.arange(0, BN)
    pc = c + stride_cm * ic[:, None] + stride_cn * jc[None, :]
    tl.store(pc, acc, (ic[:, None] < m) & (jc[None, :] < n))


@triton.jit
def awq(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    zero_points: tl.tensor,
    scales: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    group: tl.tensor,
    stride_am: tl.tensor,
    stride_ak: tl.tensor,
    stride_bk: tl.tensor,
    stride_bn: tl.tensor,
    stride_cm: tl.tensor,
    stride_cn: tl.tensor,
    stride_zg: tl.tensor,
    stride_zn: tl.tensor,
    stride_sg: tl.tensor,
    stride_sn: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    """With 4-bit weights in AWQ's format."""
    pm = tl.program_id(0) // tl.cdiv(n, BN)
    pn = tl.program_id(0) % tl.cdiv(n, BN)
    i = pm * BM + tl.arange(0, BM)
    j = pn * BN + tl.arange(0, BN)
    word = pn * (BN // 8) + tl.arange(0, BN // 8)
    kk = tl.arange(0, BK)
    shifts = (j % 2 * 4 + j % 8 // 2) * 4
    pa = a + (i[:, None] * stride_am + kk[None, :] * stride_ak)
    pb = b + (kk[:, None] * stride_bk + word[None, :] * stride_bn)
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        k_live = kk < k - step * BK
        x = tl.load(pa, (i[:, None] < m) & k_live[None, :], 0.0)
        w = tl.load(pb, k_live[:, None] & (word[None, :] < n // 8), 0)
        w = tl.interleave(w, w)
        w = tl.interleave(w, w)
        w = tl.interleave(w, w)
        g = step * BK // group
        z = tl.load(zero_points + g * stride_zg + word * stride_zn, word < n // 8, 0)
        z = tl.interleave(z, z)
        z = tl.interleave(z, z)
        z = tl.interleave(z, z)
        scale = tl.load(scales + g * stride_sg + j * stride_sn, j < n, 0.0)
        levels = ((w >> shifts[None, :]) & 0xF) - ((z >> shifts) & 0xF)[None, :]
        y = levels.to(x.dtype) * scale[None, :]
        acc = tl.dot(x, y, acc)
        pa += BK * stride_ak
        pb += BK * stride_bk
    pc = c + stride_cm * i[:, None] + stride_cn * j[None, :]
    tl.store(pc, acc, (i[:, None] < m) & (j[None, :] < n))


@triton.jit
def convolution(
    x: tl.tensor,
    w: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    batch: tl.tensor,
    channels: tl.tensor,
    in_h: tl.tensor,
    in_w: tl.tensor,
    filters: tl.tensor,
    out_h: tl.tensor,
    out_w: tl.tensor,
    step_h: tl.tensor,
    step_w: tl.tensor,
    pad_h: tl.tensor,
    pad_w: tl.tensor,
    stride_xn: tl.tensor,
    stride_xc: tl.tensor,
    stride_xh: tl.tensor,
    stride_xw: tl.tensor,
    stride_wf: tl.tensor,
    stride_wc: tl.tensor,
    stride_wh: tl.tensor,
    stride_ww: tl.tensor,
    stride_on: tl.tensor,
    stride_of: tl.tensor,
    stride_oh: tl.tensor,
    stride_ow: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TAPS_H: tl.constexpr,
    TAPS_W: tl.constexpr,
) -> None:
    """An implicit product, as PyTorch's compiler makes it."""
    pixel = tl.program_id(0) * BM + tl.arange(0, BM)
    f = tl.program_id(1) * BN + tl.arange(0, BN)
    image = pixel // (out_h * out_w)
    oh = pixel // out_w % out_h
    ow = pixel % out_w
    kk = tl.arange(0, BK)
    px = x + image[:, None] * stride_xn
    pw = w + f[None, :] * stride_wf
    blocks_c = tl.cdiv(channels, BK)
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(TAPS_H * TAPS_W * blocks_c):
        c = step % blocks_c * BK + kk
        r = step // blocks_c // TAPS_W
        s = step // blocks_c % TAPS_W
        ih = oh * step_h - pad_h + r
        iw = ow * step_w - pad_w + s
        inside = (image < batch) & (ih >= 0) & (ih < in_h) & (iw >= 0) & (iw < in_w)
        x_offset = (
            ih[:, None] * stride_xh + iw[:, None] * stride_xw + c[None, :] * stride_xc
        )
        w_offset = c[:, None] * stride_wc + r * stride_wh + s * stride_ww
        patch = tl.load(px + x_offset, inside[:, None] & (c[None, :] < channels), 0.0)
        taps = tl.load(
            pw + w_offset, (c[:, None] < channels) & (f[None, :] < filters), 0.0
        )
        acc += tl.dot(patch, taps)
    acc += tl.load(bias + f, f < filters, 0.0).to(tl.float32)[None, :]
    offset = (
        image[:, None] * stride_on
        + oh[:, None] * stride_oh
        + ow[:, None] * stride_ow
        + f[None, :] * stride_of
    )
    tl.store(out + offset, acc, (image[:, None] < batch) & (f[None, :] < filters))
