"""Whole language models with random weights: a step of decode, and a prefill."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

import tensors
import timing
from case import Case, Measurement

_CONTEXT = 1024
_VOCABULARY = 128256
_EPSILON = 1e-5
_COPY_BYTES = 1 << 30
_PREFILL_RUNS = 7


@dataclass(frozen=True)
class _Model:
    name: str
    hidden: int
    intermediate: int
    layers: int
    head_size: int
    heads: int = 32
    shared_heads: int = 8

    @property
    def layer_weights(self) -> int:
        attention = 2 * (self.heads + self.shared_heads) * self.head_size
        return self.layers * self.hidden * (attention + 3 * self.intermediate)


_1B = _Model("1B", 2048, 8192, 16, 64)
_8B = _Model("8B", 4096, 14336, 32, 128)

_Layer = Callable[[Tensor, Sequence[Tensor], Sequence[Tensor]], Tensor]


def _norm(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], weight, _EPSILON)


def _rotate(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cosines + torch.cat([-second, first], -1) * sines


def _layer(x: Tensor, own: Sequence[Tensor], step: Sequence[Tensor]) -> Tensor:
    """`x` is [batch, token, hidden], and the caches are [batch, head, position, size]."""
    norm, qkv, output, mlp_norm, gate_up, down, keys, values = own
    positions, cosines, sines = step
    batch, tokens, _ = x.shape
    shared, size = keys.shape[1], keys.shape[3]
    heads = functional.linear(_norm(x, norm), qkv).view(batch, tokens, -1, size)
    q, k, v = heads.transpose(1, 2).split(
        [heads.shape[2] - 2 * shared, shared, shared], 1
    )
    keys[:, :, positions] = _rotate(k, cosines, sines)
    values[:, :, positions] = v
    attended = functional.scaled_dot_product_attention(
        _rotate(q, cosines, sines), keys, values, is_causal=tokens > 1, enable_gqa=True
    )
    x = x + functional.linear(attended.transpose(1, 2).flatten(2), output)
    gate, up = functional.linear(_norm(x, mlp_norm), gate_up).chunk(2, -1)
    return x + functional.linear(functional.silu(gate) * up, down)


def _random_step(
    model: _Model, batch: int, tokens: int, context: int
) -> Callable[[_Layer], tuple[Tensor, Tensor]]:
    """From the last `tokens` of each context to its logits and its likeliest token."""
    hidden, size, shared = model.hidden, model.head_size, model.shared_heads

    def matrix(rows: int, columns: int) -> Tensor:
        return tensors.normal("bf16", rows, columns).mul_(hidden**-0.5)

    def ones() -> Tensor:
        return torch.ones(hidden, dtype=torch.bfloat16, device=tensors.DEVICE)

    layers = [
        [
            ones(),
            matrix((model.heads + 2 * shared) * size, hidden),
            matrix(hidden, model.heads * size),
            ones(),
            matrix(2 * model.intermediate, hidden),
            matrix(hidden, model.intermediate),
            tensors.normal("bf16", batch, shared, context, size),
            tensors.normal("bf16", batch, shared, context, size),
        ]
        for _ in range(model.layers)
    ]
    table, norm = matrix(_VOCABULARY, hidden), ones()
    text = torch.randint(_VOCABULARY, (batch, tokens), device=tensors.DEVICE)
    positions = torch.arange(context - tokens, context, device=tensors.DEVICE)
    angles = tensors.normal("bf16", tokens, size // 2).repeat(1, 2)
    step = [positions, angles.cos(), angles.sin()]

    def run(layer: _Layer) -> tuple[Tensor, Tensor]:
        x = functional.embedding(text, table)
        for own in layers:
            x = layer(x, own, step)
        logits = functional.linear(_norm(x[:, -1], norm), table)
        return logits, logits.argmax(-1)

    return run


def _compile_one_layer(model: _Model, batch: int) -> None:
    step = _random_step(replace(model, layers=1), batch, 1, _CONTEXT)
    step(torch.compile(_layer, dynamic=False))


def _decode(model: _Model, batch: int) -> Measurement:
    step = _random_step(model, batch, 1, _CONTEXT)
    compiled = torch.compile(_layer, dynamic=False)
    expected, _ = step(_layer)
    step(compiled)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits, _ = step(compiled)
    tensors.poison(logits)
    graph.replay()
    tensors.rows_within(0.2)(logits.float(), expected.float())
    timing.rest()
    return Measurement(timing.device_microseconds(graph.replay))


def _prefill(model: _Model, tokens: int) -> Measurement:
    step = partial(_random_step(model, 1, tokens, tokens), _layer)
    logits, _ = step()
    if not logits.isfinite().all():
        raise tensors.WrongResultError("the logits are not finite")
    timing.rest()
    return Measurement(timing.device_microseconds(step, _PREFILL_RUNS))


@functools.cache
def _copied_bytes_per_microsecond() -> float:
    source = tensors.normal("bf16", _COPY_BYTES // 2)
    target = torch.empty_like(source)
    timing.rest()
    return 2 * _COPY_BYTES / timing.device_microseconds(lambda: target.copy_(source))


def _decode_case(model: _Model, batch: int) -> Case:
    cached = 2 * model.layers * batch * _CONTEXT * model.shared_heads * model.head_size
    size = 2 * (model.layer_weights + _VOCABULARY * model.hidden + cached)
    name = f"decode/bf16/{model.name}-{batch}"
    return Case(
        name,
        {
            "bandwidth_floor": lambda: Measurement(
                size / _copied_bytes_per_microsecond()
            ),
            "torch_compile": partial(_decode, model, batch),
        },
        size,
        "GB/s",
        lambda: [partial(_compile_one_layer, model, batch)],
        name,
    )


def _prefill_case(model: _Model, tokens: int) -> Case:
    attention = model.layers * tokens * model.heads * model.head_size
    return Case(
        f"prefill/bf16/{model.name}-{tokens}",
        {"torch": partial(_prefill, model, tokens)},
        2 * tokens * (model.layer_weights + attention),
        "TFLOP/s",
    )


CASES = [
    _decode_case(_1B, 1),
    _decode_case(_8B, 1),
    _decode_case(_8B, 32),
    _prefill_case(_8B, 2048),
]
