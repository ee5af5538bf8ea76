"""The twins of attention: forward over a paged cache, and backward."""

import itertools
from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

import tensors
from families.ported.port import Blocks, Launch, Port, Problem

_PAGE = 16
_WIDEST_TILE = 128  # The kernel reads the table for whole tiles, with no mask.


@triton.jit
def _paged_kernel(
    out: tl.tensor,
    q: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    tables: tl.tensor,
    lengths: tl.tensor,
    starts: tl.tensor,
    scale: tl.tensor,
    sequences: tl.tensor,
    stride_table: tl.tensor,
    stride_qt: tl.tensor,
    stride_qh: tl.tensor,
    stride_kp: tl.tensor,
    stride_kt: tl.tensor,
    stride_kh: tl.tensor,
    BM: tl.constexpr,
    TILE: tl.constexpr,
    HEADS: tl.constexpr,
    PER_KV: tl.constexpr,
    PAGE: tl.constexpr,
    D: tl.constexpr,
) -> None:
    """By the algorithm of vLLM's unified attention."""
    BQ: tl.constexpr = BM // PER_KV
    block = tl.program_id(0)
    kv_head = tl.program_id(1)
    left = 0
    right = sequences
    while left < right:
        mid = (left + right) // 2
        if tl.load(starts + mid) // BQ + mid <= block:
            left = mid + 1
        else:
            right = mid
    seq = left - 1
    begin = tl.load(starts + seq)
    local = block - (begin // BQ + seq)
    queries = tl.load(starts + seq + 1) - begin
    if local * BQ >= queries:
        return
    r = tl.arange(0, BM)
    d = tl.arange(0, D)
    t = tl.arange(0, TILE)
    position = local * BQ + r // PER_KV
    head = kv_head * PER_KV + r % PER_KV
    token = (begin + position).to(tl.int64)
    offset = token[:, None] * stride_qt + head[:, None] * stride_qh + d[None, :]
    row_live = (position < queries)[:, None] & (head < HEADS)[:, None]
    query = tl.load(q + offset, row_live, 0.0)
    top = tl.full([BM], float("-inf"), tl.float32)
    total = tl.full([BM], 1.0, tl.float32)
    acc = tl.zeros([BM, D], tl.float32)
    length = tl.load(lengths + seq)
    context = length - queries
    reach = tl.minimum(context + local * BQ + (BM - 1) // PER_KV + 1, length)
    for step in range(tl.cdiv(reach, TILE)):
        at = step * TILE + t
        page = tl.load(tables + seq * stride_table + at // PAGE).to(tl.int64)
        v_offset = (
            page[:, None] * stride_kp
            + kv_head * stride_kh
            + d[None, :]
            + (at % PAGE)[:, None] * stride_kt
        )
        k_offset = (
            page[None, :] * stride_kp
            + kv_head * stride_kh
            + d[:, None]
            + (at % PAGE)[None, :] * stride_kt
        )
        k = tl.load(keys + k_offset, (at < reach)[None, :], 0.0)
        v = tl.load(values + v_offset, (at < reach)[:, None], 0.0)
        s = scale * tl.dot(query, k)
        seen = row_live & (at[None, :] < context + position[:, None] + 1)
        s = tl.where(seen, s, float("-inf"))
        new_top = tl.maximum(top, tl.max(s, 1))
        new_top = tl.where(new_top > float("-inf"), new_top, 0.0)
        p = tl.exp(s - new_top[:, None])
        alpha = tl.exp(top - new_top)
        acc = acc * alpha[:, None]
        total = total * alpha + tl.sum(p, 1)
        top = new_top
        acc += tl.dot(p.to(v.dtype), v)
    tl.store(out + offset, acc / total[:, None], row_live)


@triton.jit
def _flash_backward_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    dout: tl.tensor,
    lse: tl.tensor,
    delta: tl.tensor,
    dk: tl.tensor,
    dv: tl.tensor,
    scale: tl.tensor,
    heads: tl.tensor,
    length: tl.tensor,
    stride_qb: tl.tensor,
    stride_qh: tl.tensor,
    stride_qt: tl.tensor,
    stride_qd: tl.tensor,
    stride_kb: tl.tensor,
    stride_kh: tl.tensor,
    stride_kt: tl.tensor,
    stride_kd: tl.tensor,
    stride_lb: tl.tensor,
    stride_lh: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
) -> None:
    """The gradients of keys and values, by FlashAttention-2's algorithm."""
    b = tl.program_id(1) // heads
    h = tl.program_id(1) % heads
    first = tl.program_id(0) * BN // BM * BM
    j = tl.program_id(0) * BN + tl.arange(0, BN)
    r = tl.arange(0, BM)
    d = tl.arange(0, D)
    kv_offset = (
        b * stride_kb + h * stride_kh + j[:, None] * stride_kt + d[None, :] * stride_kd
    )
    key = tl.load(k + kv_offset, j[:, None] < length, 0.0)
    value = tl.load(v + kv_offset, j[:, None] < length, 0.0)
    q += b * stride_qb + h * stride_qh
    dout += b * stride_qb + h * stride_qh
    lse += b * stride_lb + h * stride_lh
    delta += b * stride_lb + h * stride_lh
    pq = q + ((first + r)[None, :] * stride_qt + d[:, None] * stride_qd)
    pdout = dout + ((first + r)[:, None] * stride_qt + d[None, :] * stride_qd)
    dkey = tl.zeros((BN, D), tl.float32)
    dvalue = tl.zeros((BN, D), tl.float32)
    for start in range(first, length, BM):
        i = start + r
        query_t = tl.load(pq, i[None, :] < length, 0.0)
        row_lse = tl.load(lse + i, i < length, 0.0)
        p_t = tl.exp(tl.dot(key, query_t) * scale - row_lse[None, :])
        p_t = tl.where((i[None, :] >= j[:, None]) & (i[None, :] < length), p_t, 0.0)
        grad = tl.load(pdout, i[:, None] < length, 0.0)
        dvalue += tl.dot(p_t.to(grad.dtype), grad)
        row_delta = tl.load(delta + i, i < length, 0.0)
        ds_t = p_t * (tl.dot(value, tl.trans(grad)) - row_delta[None, :])
        dkey += tl.dot(ds_t.to(grad.dtype), tl.trans(query_t))
        pq += BM * stride_qt
        pdout += BM * stride_qt
    tl.store(dk + kv_offset, dkey * scale, j[:, None] < length)
    tl.store(dv + kv_offset, dvalue, j[:, None] < length)


def paged(
    heads: int, kv_heads: int, d: int, queries: list[int], lengths: list[int]
) -> Problem:
    """A sequence's queries are the last of its positions."""
    sequences, per_kv, scale = len(lengths), heads // kv_heads, d**-0.5
    width = triton.cdiv(max(lengths), _WIDEST_TILE) * _WIDEST_TILE // _PAGE
    table = torch.randperm(sequences * width, device=tensors.DEVICE).view(-1, width)
    starts = [0, *itertools.accumulate(queries)]
    q = tensors.normal("bf16", starts[-1], heads, d)
    keys = tensors.normal("bf16", table.numel(), _PAGE, kv_heads, d)
    values, out = torch.randn_like(keys), torch.empty_like(q)
    lists = (table.int(), tensors.integers(lengths), tensors.integers(starts))
    strides = (width, *q.stride()[:2], *keys.stride()[:3])
    fixed = {"HEADS": heads, "PER_KV": per_kv, "PAGE": _PAGE, "D": d}

    def launch(t: Blocks) -> Launch:
        return Launch(
            (starts[-1] // (t.m // per_kv) + sequences, kv_heads),
            (out, q, keys, values, *lists, scale, sequences, *strides),
            {"BM": t.m, "TILE": t.n, **fixed},
        )

    def attend(query: Tensor, pages: Tensor, length: int) -> Tensor:
        k, v = (
            cache[pages].flatten(0, 1)[:length].float().repeat_interleave(per_kv, 1)
            for cache in (keys, values)
        )
        scores = torch.einsum("qhd,khd->hqk", query.float(), k) * scale
        unseen = scores.new_ones(scores.shape[1:]).triu(length - len(query) + 1) > 0
        weights = scores.masked_fill(unseen, float("-inf")).softmax(2)
        return torch.einsum("hqk,khd->qhd", weights, v)

    def reference() -> Tensor:
        return torch.cat(list(map(attend, q.split(queries), table, lengths)))

    return Problem(_paged_kernel, launch, out, reference, tensors.rows_within(2e-2))


def flash_backward(batch: int, heads: int, length: int, d: int) -> Problem:
    q, k, v, dout = (tensors.normal("bf16", batch, heads, length, d) for _ in range(4))
    delta = tensors.normal("f32", batch, heads, length)
    # As on our side, `lse` is what a forward pass gives on average.
    lse = torch.ones_like(delta).cumsum(2).log() + 0.5
    dk, dv, scale = torch.empty_like(k), torch.empty_like(v), d**-0.5
    strides = (*q.stride(), *k.stride(), *lse.stride()[:2])

    def launch(t: Blocks) -> Launch:
        return Launch(
            (triton.cdiv(length, t.n), batch * heads),
            (q, k, v, dout, lse, delta, dk, dv, scale, heads, length, *strides),
            {"BM": t.m, "BN": t.n, "D": d},
        )

    def reference() -> tuple[Tensor, Tensor]:
        dkey, dvalue = dk.float(), dv.float()
        for at in itertools.product(range(batch), range(heads)):
            query, key, value, grad = (x[at].float() for x in (q, k, v, dout))
            p = (query @ key.T * scale - lse[at][:, None]).exp().tril()
            ds = p * (grad @ value.T - delta[at][:, None])
            dkey[at], dvalue[at] = ds.T @ query * scale, p.T @ grad
        return dkey, dvalue

    check = tensors.rows_within(2e-2)
    return Problem(_flash_backward_kernel, launch, (dk, dv), reference, check)


_QUERIES, _LENGTHS = [2048, 1024, 512, 1500], [2048, 3000, 4096, 1500]
_PAIRS = sum(q * (n - (q - 1) / 2) for q, n in zip(_QUERIES, _LENGTHS, strict=True))

PORTS = [
    Port(
        "paged_prefill",
        "bf16",
        4 * _PAIRS * 32 * 128,
        "TFLOP/s",
        partial(paged, 32, 8, 128, _QUERIES, _LENGTHS),
        (
            Blocks(128, 64, warps=8),
            Blocks(128, 64, warps=8, stages=2),
            Blocks(64, 64),
            Blocks(64, 64, stages=2),
            Blocks(128, 128, warps=8, stages=2),
        ),
        pipelined=True,
    ),
    Port(
        "paged_decode",
        "bf16",
        4 * 128 * 2048 * 8 * 128,
        "GB/s",
        partial(paged, 32, 8, 128, [1] * 128, [2048] * 128),
        (
            Blocks(16, 64),
            Blocks(16, 64, stages=2),
            Blocks(16, 32),
            Blocks(16, 32, stages=2),
            Blocks(16, 32, warps=2),
        ),
        pipelined=True,
    ),
    Port(
        "flash_backward",
        "bf16",
        4 * 4 * 16 * 4096**2 * 128,
        "TFLOP/s",
        partial(flash_backward, 4, 16, 4096, 128),
        (
            Blocks(64, 128, warps=8),
            Blocks(32, 128, warps=8),
            Blocks(64, 64),
            Blocks(64, 64, stages=2),
        ),
    ),
]
