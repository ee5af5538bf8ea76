"""Attention at shapes from a seeded generator, and its variants.

The generator's twin is in tools/bench/cases/attention_shapes.cpp.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import tensors
from case import Case
from families.matmul_draw import Random, seed
from sweep import Variant, Workload, grid, swept_case

Mask = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
Score = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]


class Shape(NamedTuple):
    batch: int
    heads: int
    shared_heads: int
    queries: int
    keys: int
    size: int
    causal: bool

    @property
    def name(self) -> str:
        return "x".join(map(str, self[:-1])) + ("_causal" if self.causal else "")

    @property
    def flops(self) -> int:
        scores = self.batch * self.heads * self.queries * self.keys
        return (2 if self.causal else 4) * scores * self.size

    def inputs(self) -> tuple[Tensor, ...]:
        cache = (self.batch, self.shared_heads, self.keys, self.size)
        q = tensors.normal("bf16", self.batch, self.heads, self.queries, self.size)
        return q, tensors.normal("bf16", *cache), tensors.normal("bf16", *cache)


_NAMED = (
    Shape(1, 32, 8, 1, 8192, 128, False),
    Shape(2, 16, 16, 4096, 4096, 256, True),
    Shape(8, 32, 32, 1024, 1024, 128, True),
)
# Heads, shared heads and head size.
_MODELS = (
    (12, 12, 64),  # GPT-2
    (32, 8, 64),  # Llama 3.2 1B
    (32, 32, 96),  # Phi-3 mini
    (28, 4, 128),  # Qwen2.5 7B
    (32, 32, 128),  # Llama 2 7B
    (32, 8, 128),  # Llama 3 8B
    (64, 8, 128),  # Llama 3 70B
    (16, 8, 256),  # Gemma 2 9B
)


def _draw(start: int) -> list[Shape]:
    random = Random(start)

    def length(low: int, octaves: int) -> int:
        step = random.below(8 * octaves)
        return (8 + step % 8) * low // 8 << step // 8

    drawn = list(_NAMED)
    for place in range(17):
        heads, shared_heads, size = _MODELS[random.below(len(_MODELS))]
        if place < 5:  # decode
            batch, queries, keys = 1 << random.below(7), 1, length(512, 6)
        elif place < 8:  # a few queries, as in speculation or a chunk of a prompt
            batch, queries, keys = 1 << random.below(3), length(4, 7), length(2048, 3)
        else:
            batch = 1 << random.below(5)
            queries = keys = length(256, 3) if place < 13 else length(2048, 3)
        causal = place >= 8 and random.below(3) != 0
        while batch > 1 and (
            batch * max(heads * queries, shared_heads * keys) * size > 1 << 25
        ):
            batch //= 2
        shape = Shape(batch, heads, shared_heads, queries, keys, size, causal)
        if shape not in drawn:
            drawn.append(shape)
    return drawn


def _causal(_batch: Tensor, _head: Tensor, query: Tensor, key: Tensor) -> Tensor:
    return key <= query


def _reference(
    q: Tensor, k: Tensor, v: Tensor, mask: Mask | None, score: Score | None = None
) -> Tensor:
    """In `float`, for as many of a sequence's heads at a time as suit the memory."""
    heads, queries, size = q.shape[1:]
    rows = torch.arange(queries, device=q.device)[:, None]
    columns = torch.arange(k.shape[2], device=q.device)
    step = max(1, (1 << 27) // (k.shape[2] * max(queries, size)))
    out = torch.empty_like(q, dtype=torch.float32)
    for batch in torch.arange(q.shape[0]):
        for own in torch.arange(heads, device=q.device).split(step):
            shared = own // (heads // k.shape[1])
            place = (batch, own[:, None, None], rows, columns)
            scores = q[batch, own].float() @ k[batch, shared].float().mT / size**0.5
            if score is not None:
                scores = score(scores, *place)
            if mask is not None:
                scores.masked_fill_(~mask(*place), -math.inf)
            out[batch, own] = scores.softmax(2) @ v[batch, shared].float()
    return out


def _with_backends(shape: Shape) -> Workload:
    q, k, v = shape.inputs()

    def run(backend: SDPBackend) -> Tensor:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=shape.causal, enable_gqa=q.shape[1] != k.shape[1]
            )

    backends = (SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION)
    return Workload(
        (),
        partial(_reference, q, k, v, _causal if shape.causal else None),
        tensors.rows_within(1e-2),
        {"torch": grid(run, backend=backends)},
    )


def _functions(variant: str, shape: Shape) -> tuple[Mask, Score | None]:
    positions = torch.arange(shape.keys, device=tensors.DEVICE)
    documents = (positions // 100).double().sqrt().int()
    slopes = torch.exp2(-8 * (positions[: shape.heads] + 1) / shape.heads)
    masks: dict[str, Mask] = {
        "sliding_window": lambda _b, _h, i, j: (j <= i) & (i - j < 1024),
        "sinks": lambda _b, _h, i, j: (j <= i) & ((i - j < 1024) | (j < 4)),
        "documents": lambda _b, _h, i, j: (j <= i) & (documents[i] == documents[j]),
    }
    scores: dict[str, Score] = {
        "soft_cap": lambda s, _b, _h, _i, _j: 30 * torch.tanh(s / 30),
        "alibi": lambda s, _b, h, i, j: s + slopes[h] * (j - i),
    }
    return masks.get(variant, _causal), scores.get(variant)


def _with_flex(variant: str, shape: Shape) -> Workload:
    q, k, v = shape.inputs()
    mask, score = _functions(variant, shape)
    # Made once and not timed, though Tegula finds its blocks in every call.
    blocks = create_block_mask(mask, None, None, *shape[3:5], device=tensors.DEVICE)
    torch.compiler.reset()  # Past eight compiles of one function, it would run eagerly.
    compiled = torch.compile(flex_attention, dynamic=False)

    def run(options: dict[str, int]) -> Tensor:
        out: Tensor = compiled(q, k, v, score, blocks, kernel_options=options)
        return out

    large = {"BLOCK_M": 128, "BLOCK_N": 128, "num_warps": 8, "num_stages": 2}
    variants: list[Variant] = grid(run, options=({}, large))
    return Workload(
        (),
        partial(_reference, q, k, v, mask, score),
        tensors.rows_within(1e-2),
        {"torch.compile": variants},
    )


def _variant_case(variant: str, length: int) -> Case:
    shape = Shape(2, 16, 16, length, length, 128, True)
    return swept_case(
        f"attention_variant/bf16/{variant}",
        2 * 4 * math.prod((shape.batch, shape.heads, length, shape.size)),
        "GB/s",
        partial(_with_flex, variant, shape),
        ("torch.compile",),
    )


CASES = [
    *(
        swept_case(
            f"attention_shapes/bf16/{shape.name}",
            shape.flops,
            "TFLOP/s",
            partial(_with_backends, shape),
            ("torch",),
        )
        for shape in _draw(seed())
    ),
    *(_variant_case(name, 8192) for name in ("sliding_window", "sinks", "documents")),
    *(_variant_case(name, 4096) for name in ("soft_cap", "alibi")),
]
