"""Small array operations, each one function under `torch.compile`."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

import tensors
import timing
from case import Case, Measurement
from sweep import Outputs, Workload, grid, swept_case
from tensors import normal

_PEER = "torch.compile"
_N = 1 << 26


def _axpy_sin(x: Tensor, y: Tensor) -> Tensor:
    return 2.5 * x + y.sin()


def _bytes(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.randint(256, shape, device=tensors.DEVICE).to(dtype)


def _workload(
    function: Callable[..., Outputs], inputs: Callable[[], list[Tensor]], bound: float
) -> Workload:
    # Each worker compiles alone, and kernels are tuned again where they are timed.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    arguments = inputs()

    def launch() -> Outputs:
        if not compiled:
            options = {"autotune_local_cache": False}
            compiled.append(torch.compile(function, dynamic=False, options=options))
        return compiled[0](*arguments)

    compiled: list[Callable[..., Outputs]] = []
    return Workload(
        (),
        lambda: function(*(argument.double() for argument in arguments)),
        tensors.elements_within(bound, 1e-5),
        {_PEER: grid(launch)},
    )


def _case(
    name: str,
    moved_bytes: int,
    function: Callable[..., Outputs],
    inputs: Callable[[], list[Tensor]],
) -> Case:
    bound = 1e-2 if name.startswith("bf16") else 1e-5
    prepare = partial(_workload, function, inputs, bound)
    case = swept_case(f"one_liner/{name}", moved_bytes, "GB/s", prepare, (_PEER,))
    return replace(case, kernel=name)


def _first_result() -> Measurement:
    """Relies on its family's fresh process, which has compiled nothing yet."""
    x, y = normal("f32", 1024), normal("f32", 1024)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = empty
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # A pool starts slowly.
        return Measurement(
            timing.first_result_microseconds(lambda: torch.compile(_axpy_sin)(x, y))
        )


CASES = [
    _case(
        "f32/axpy_sin",
        12 * _N,
        _axpy_sin,
        lambda: [normal("f32", _N), normal("f32", _N)],
    ),
    _case(
        "bf16/bias_relu",
        4 * 16384 * 4096,
        lambda x, bias: (x + bias).relu(),
        lambda: [normal("bf16", 16384, 4096), normal("bf16", 4096)],
    ),
    _case(
        "f32/scale_rows",
        8 * 12000 * 5001,
        lambda x, scales: x * scales[:, None],
        lambda: [normal("f32", 12000, 5001), normal("f32", 12000)],
    ),
    _case(
        "f32/outer",
        4 * 8192 * 8192,
        lambda a, b: (-(a[:, None] - b).square()).exp(),
        lambda: [normal("f32", 8192), normal("f32", 8192)],
    ),
    _case(
        "f32/strided",
        6 * _N,
        lambda x: x[0::2] * x[1::2],
        lambda: [normal("f32", _N)],
    ),
    _case(
        "f32/transposed",
        12 * 8192 * 6000,
        lambda a, b: (a + b.T).contiguous(),
        lambda: [normal("f32", 8192, 6000), normal("f32", 6000, 8192)],
    ),
    _case(
        "bf16/mixed_types",
        5 * (_N + 3),
        lambda q, offset: (q * 0.125 + offset).bfloat16(),
        lambda: [_bytes(torch.int8, _N + 3), normal("f16", _N + 3)],
    ),
    _case(
        "f32/to_polar",
        8 * _N,
        lambda x, y: (x.hypot(y), y.atan2(x)),
        lambda: [normal("f32", _N // 2), normal("f32", _N // 2)],
    ),
    _case(
        "f32/dot_product",
        8 * _N,
        lambda x, y: (x * y).sum(),
        lambda: [torch.rand(_N, device=tensors.DEVICE) for _ in range(2)],
    ),
    _case(
        "bf16/row_squares",
        2 * 32768 * 2048,
        lambda x: x.float().square().sum(1),
        lambda: [normal("bf16", 32768, 2048)],
    ),
    _case(
        "f32/column_peaks",
        4 * 16384 * 4096,
        lambda x: x.abs().amax(0),
        lambda: [normal("f32", 16384, 4096)],
    ),
    _case(
        "f32/to_planes",
        5 * 64 * 512 * 512 * 3,
        lambda x, means: (x.mT * (1 / 255) - means[:, None]).contiguous(),
        lambda: [_bytes(torch.uint8, 64, 512 * 512, 3), normal("f32", 3)],
    ),
    Case("one_liner_first/axpy_sin", {_PEER: _first_result}),
]
