"""The generator of `matmul_shapes`. Its twin is tools/bench/cases/matmul_shapes.cpp."""

import os
from typing import NamedTuple

# The hidden size, the MLP's, and that of q, k and v together.
_MODELS = (
    (768, 3072, 2304),  # GPT-2
    (1024, 4096, 3072),  # BERT large
    (1536, 8960, 2048),  # Qwen2.5 1.5B
    (2048, 8192, 3072),  # Llama 3.2 1B
    (2304, 9216, 4096),  # Gemma 2 2B
    (3072, 8192, 9216),  # Phi-3 mini
    (3584, 18944, 4608),  # Qwen2.5 7B
    (4096, 11008, 12288),  # Llama 2 7B
    (4096, 14336, 6144),  # Llama 3 8B
    (5120, 13824, 15360),  # Llama 2 13B
)

# The type, the layout, how many are drawn, the octaves of tokens that they cover, and
# whether they are batches.
_GROUPS = (
    ("bf16", "nt", 13, 0, 13, False),
    ("f16", "nt", 6, 1, 13, False),
    ("bf16", "nn", 4, 1, 13, False),
    ("bf16", "tn", 3, 10, 13, False),
    ("f16", "tt", 2, 7, 13, False),
    ("bf16", "nt", 2, 6, 10, True),
    ("f16", "nn", 1, 6, 10, True),
    ("tf32", "nt", 2, 4, 12, False),
    ("tf32", "nn", 1, 8, 12, False),
    ("f8e4m3", "nt", 4, 1, 13, False),
    ("i8", "nt", 2, 5, 13, False),
    ("f32", "nt", 2, 3, 11, False),
    ("f32", "nn", 1, 7, 11, False),
    ("f64", "nn", 2, 6, 10, False),
)
_MASK = (1 << 64) - 1


class Shape(NamedTuple):
    """`layout` has a letter for each operand: n if it is row-major, t if transposed."""

    dtype: str
    layout: str
    m: int
    n: int
    k: int
    batch: int = 1

    @property
    def name(self) -> str:
        batch = f"{self.batch}x" if self.batch > 1 else ""
        sizes = f"{batch}{self.m}x{self.n}x{self.k}"
        return f"matmul_shapes/{self.dtype}/{sizes}_{self.layout}"


_NAMED = (
    Shape("tf32", "nn", 4096, 4096, 4096),
    Shape("bf16", "nt", 640, 4096, 14336),
    Shape("bf16", "nt", 384, 6144, 4096),
    Shape("bf16", "nt", 2048, 2304, 768),
    Shape("bf16", "tn", 768, 3072, 16384),
    Shape("f32", "nn", 1024, 1024, 1024),
    Shape("f32", "nn", 3000, 3000, 3000),
)


def _mix(x: int) -> int:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _MASK
    return x ^ x >> 31


class Random:
    """SplitMix64, as in tools/bench/host_data.hpp."""

    def __init__(self, start: int) -> None:
        self._state = _mix(_mix(start))

    def below(self, limit: int) -> int:
        self._state = (self._state + 0x9E3779B97F4A7C15) & _MASK
        return (_mix(self._state) >> 32) * limit >> 32


def seed() -> int:
    return int(os.environ.get("TEGULA_BENCH_SEED") or 1)


def shapes(start: int) -> list[Shape]:
    random = Random(start)
    drawn = list(_NAMED)
    for dtype, layout, count, low, high, is_batch in _GROUPS:
        for place in range(count):
            # Each shape has its own stretch of the group's octaves, in sixteenths.
            span = 16 * (high - low)
            step = 16 * low + (place * span + random.below(span + 1)) // count
            tokens = (16 + step % 16) << step // 16 >> 4
            tokens -= tokens % 8 if tokens > 32 else 0
            hidden, mlp, qkv = _MODELS[random.below(len(_MODELS))]
            layers = ((qkv, hidden), (hidden, hidden), (mlp, hidden), (hidden, mlp))
            n, k = layers[random.below(4)]
            if is_batch:
                batch = 4 << random.below(4)
                shape = Shape(dtype, layout, tokens, n // 4, k // 4, batch)
            elif layout == "tn":  # a weight's gradient
                shape = Shape(dtype, layout, n, k, tokens)
            else:
                shape = Shape(dtype, layout, tokens, n, k)
            if shape not in drawn:
                drawn.append(shape)
    return drawn
