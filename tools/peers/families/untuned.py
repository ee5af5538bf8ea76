"""A new user's first kernels. They measure Triton's defaults, so they stay untuned."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

import tensors
from sweep import Workload, grid, swept_case

_ROWS, _COLS = 16384, 4096
_BAGS, _BAG_SIZE, _TABLE_ROWS, _WIDTH = 32768, 32, 1000000, 128
_BODIES = 32768
_SOFTENING = 0.01
_SIDE = 8192


@triton.jit
def _bias_gelu_residual_kernel(
    x: tl.tensor,
    bias: tl.tensor,
    residual: tl.tensor,
    out: tl.tensor,
    cols: tl.tensor,
    block: tl.constexpr,
) -> None:
    row = tl.program_id(1) * cols
    j = tl.program_id(0) * block + tl.arange(0, block)
    live = j < cols
    v = tl.load(x + row + j, live).to(tl.float32)
    v += tl.load(bias + j, live).to(tl.float32)
    gelu = 0.5 * v * (1 + libdevice.tanh(0.7978845608 * (v + 0.044715 * v * v * v)))
    result = tl.load(residual + row + j, live).to(tl.float32) + gelu
    tl.store(out + row + j, result, live)


@triton.jit
def _quantise_rows_kernel(
    x: tl.tensor,
    q: tl.tensor,
    scales: tl.tensor,
    cols: tl.tensor,
    block: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    j = tl.arange(0, block)
    v = tl.load(x + row * cols + j, j < cols, 0.0).to(tl.float32)
    scale = tl.max(tl.abs(v)) / 127
    tl.store(scales + row, scale)
    tl.store(q + row * cols + j, libdevice.rint(v / scale).to(tl.int8), j < cols)


@triton.jit
def _embedding_bag_kernel(
    table: tl.tensor,
    indices: tl.tensor,
    out: tl.tensor,
    bag_size: tl.tensor,
    width: tl.tensor,
    bag_block: tl.constexpr,
    width_block: tl.constexpr,
) -> None:
    bag = tl.program_id(0)
    k = tl.arange(0, bag_block)
    j = tl.arange(0, width_block)
    index = tl.load(indices + bag * bag_size + k, k < bag_size, 0)
    live = (k[:, None] < bag_size) & (j[None, :] < width)
    rows = tl.load(table + index[:, None] * width + j[None, :], live, 0.0)
    tl.store(out + bag * width + j, tl.sum(rows, 0), j < width)


@triton.jit
def _n_body_kernel(
    x: tl.tensor,
    y: tl.tensor,
    z: tl.tensor,
    mass: tl.tensor,
    ax: tl.tensor,
    ay: tl.tensor,
    az: tl.tensor,
    n: tl.tensor,
    softening: tl.tensor,
    targets: tl.constexpr,
    sources: tl.constexpr,
) -> None:
    i = tl.program_id(0) * targets + tl.arange(0, targets)
    xi = tl.load(x + i, i < n, 0.0)
    yi = tl.load(y + i, i < n, 0.0)
    zi = tl.load(z + i, i < n, 0.0)
    sum_x = tl.zeros((targets,), tl.float32)
    sum_y = tl.zeros((targets,), tl.float32)
    sum_z = tl.zeros((targets,), tl.float32)
    for start in range(0, n, sources):
        j = start + tl.arange(0, sources)
        live = j < n
        dx = tl.load(x + j, live, 0.0)[None, :] - xi[:, None]
        dy = tl.load(y + j, live, 0.0)[None, :] - yi[:, None]
        dz = tl.load(z + j, live, 0.0)[None, :] - zi[:, None]
        inverse = tl.rsqrt(dx * dx + dy * dy + dz * dz + softening)
        # A masked-off body has no mass.
        pull = tl.load(mass + j, live, 0.0)[None, :] * inverse * inverse * inverse
        sum_x += tl.sum(dx * pull, 1)
        sum_y += tl.sum(dy * pull, 1)
        sum_z += tl.sum(dz * pull, 1)
    tl.store(ax + i, sum_x, i < n)
    tl.store(ay + i, sum_y, i < n)
    tl.store(az + i, sum_z, i < n)


@triton.jit
def _blur_kernel(
    image: tl.tensor,
    out: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    rows: tl.constexpr,
    cols: tl.constexpr,
) -> None:
    i = tl.program_id(1) * rows + tl.arange(0, rows)[:, None]
    j = tl.program_id(0) * cols + tl.arange(0, cols)[None, :]
    total = tl.zeros((rows, cols), tl.float32)
    for di in range(-1, 2):
        for dj in range(-1, 2):
            y = i + di
            x = j + dj
            inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
            total += tl.load(image + y * width + x, inside, 0.0)
    tl.store(out + i * width + j, total / 9, (i < height) & (j < width))


def _bias_gelu_residual(rows: int, cols: int) -> Workload:
    x, residual = tensors.normal("bf16", rows, cols), tensors.normal("bf16", rows, cols)
    bias = tensors.normal("bf16", cols)
    out = torch.empty_like(x)

    def reference() -> Tensor:
        v = x.float() + bias.float()
        return residual.float() + torch.nn.functional.gelu(v, approximate="tanh")

    def launch() -> Tensor:
        programs = (triton.cdiv(cols, 1024), rows)
        _bias_gelu_residual_kernel[programs](x, bias, residual, out, cols, 1024)
        return out

    check = tensors.elements_within(1e-2, 1e-4)
    return Workload(out, reference, check, {"triton": grid(launch)})


def _quantise_rows(rows: int, cols: int) -> Workload:
    x = tensors.normal("bf16", rows, cols)
    q = torch.empty_like(x, dtype=torch.int8)
    scales = x.new_empty(rows, dtype=torch.float32)

    def reference() -> tuple[Tensor, Tensor]:
        scale = x.float().abs().amax(1) / 127
        return x.float() / scale[:, None], scale

    def check(actual: Tensor, expected: Tensor) -> None:
        # Triton's division is approximate, so a tie may go either way: q is compared
        # with the unrounded quotient.
        bounds = (0, 0.501) if actual.dtype == torch.int8 else (1e-5, 0)
        tensors.elements_within(*bounds)(actual, expected)

    def launch() -> tuple[Tensor, Tensor]:
        _quantise_rows_kernel[(rows,)](x, q, scales, cols, 4096)
        return q, scales

    return Workload((q, scales), reference, check, {"triton": grid(launch)})


def _embedding_bag(bags: int, bag_size: int, rows: int, width: int) -> Workload:
    table = tensors.normal("f32", rows, width)
    indices = torch.randint(
        rows, (bags, bag_size), dtype=torch.int32, device=tensors.DEVICE
    )
    out = table.new_empty(bags, width)

    def launch() -> Tensor:
        _embedding_bag_kernel[(bags,)](table, indices, out, bag_size, width, 32, 128)
        return out

    return Workload(
        out,
        lambda: table[indices.long()].sum(1),
        tensors.elements_within(0, 1e-4),
        {"triton": grid(launch)},
    )


def _n_body(n: int) -> Workload:
    x, y, z = (tensors.normal("f32", n) for _ in range(3))
    mass = torch.rand(n, device=tensors.DEVICE)
    out = x.new_empty(3, n)
    ax, ay, az = out

    def reference() -> Tensor:
        positions = torch.stack((x, y, z), 1).double()
        parts = []
        for targets in positions.split(512):  # All pairs at once would take 24 GiB.
            d = positions - targets[:, None]
            pull = mass * (d.square().sum(2) + _SOFTENING) ** -1.5
            parts.append((d * pull[:, :, None]).sum(1))
        return torch.cat(parts)

    def launch() -> Tensor:
        programs = (triton.cdiv(n, 64),)
        _n_body_kernel[programs](x, y, z, mass, ax, ay, az, n, _SOFTENING, 64, 64)
        # One component may cancel, so each body's three are judged together.
        return out.t()

    return Workload(out, reference, tensors.rows_within(1e-3), {"triton": grid(launch)})


def _blur(height: int, width: int) -> Workload:
    image = tensors.normal("f32", height, width)
    out = torch.empty_like(image)

    def launch() -> Tensor:
        programs = (triton.cdiv(width, 32), triton.cdiv(height, 32))
        _blur_kernel[programs](image, out, height, width, 32, 32)
        return out

    return Workload(
        out,
        lambda: torch.nn.functional.avg_pool2d(image[None], 3, stride=1, padding=1)[0],
        tensors.elements_within(0, 1e-5),
        {"triton": grid(launch)},
    )


CASES = [
    swept_case(
        "untuned/bf16/bias_gelu_residual",
        6 * _ROWS * _COLS,
        "GB/s",
        partial(_bias_gelu_residual, _ROWS, _COLS),
    ),
    swept_case(
        "untuned/bf16/quantise_rows",
        3 * _ROWS * _COLS,
        "GB/s",
        partial(_quantise_rows, _ROWS, _COLS),
    ),
    swept_case(
        "untuned/f32/embedding_bag",
        4 * _BAGS * (_BAG_SIZE * _WIDTH + _BAG_SIZE + _WIDTH),
        "GB/s",
        partial(_embedding_bag, _BAGS, _BAG_SIZE, _TABLE_ROWS, _WIDTH),
    ),
    swept_case(
        "untuned/f32/n_body", 20 * _BODIES**2, "TFLOP/s", partial(_n_body, _BODIES)
    ),
    swept_case("untuned/f32/blur", 8 * _SIDE**2, "GB/s", partial(_blur, _SIDE, _SIDE)),
]
