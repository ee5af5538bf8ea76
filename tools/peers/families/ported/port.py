"""What a ported kernel's twin is run on, and the cases that it makes."""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import triton

import tensors
from case import Case, Measurement
from families import first_add
from sweep import Outputs, Workload, grid, swept_case


class Blocks(NamedTuple):
    """A configuration. Each kernel reads the fields that it has constants for."""

    m: int = 0
    n: int = 0
    k: int = 0
    warps: int = 4
    stages: int = 3


@dataclass(frozen=True)
class Launch:
    programs: tuple[int, ...]
    arguments: Sequence[object]
    constants: Mapping[str, int]

    def keywords(self, blocks: Blocks) -> dict[str, int]:
        return dict(self.constants, num_warps=blocks.warps, num_stages=blocks.stages)


@dataclass(frozen=True)
class Problem:
    kernel: triton.JITFunction
    launch: Callable[[Blocks], Launch]
    outputs: Outputs
    reference: Callable[[], Outputs]
    check: tensors.Check


@dataclass(frozen=True)
class Port:
    name: str
    dtype: str
    work: float
    unit: str
    pose: Callable[[], Problem]
    sweep: Sequence[Blocks]  # The first is the one whose compile is timed.
    pipelined: bool = False  # Whether ours also has a form with `pipeline`.


def workload(port: Port) -> Workload:
    problem = port.pose()
    launches = {blocks: problem.launch(blocks) for blocks in port.sweep}

    def run(blocks: Blocks) -> Outputs:
        launch = launches[blocks]
        problem.kernel[launch.programs](*launch.arguments, **launch.keywords(blocks))
        return problem.outputs

    variants = {"triton": grid(run, blocks=port.sweep)}
    return Workload(problem.outputs, problem.reference, problem.check, variants)


def run_case(family: str, port: Port) -> Case:
    name = f"{family}/{port.dtype}/{port.name}"
    case = swept_case(name, port.work, port.unit, partial(workload, port))
    return replace(case, kernel=port.name)


def compile_case(port: Port) -> Case:
    return Case(f"ported_compile/{port.name}", {"triton": partial(_compile, port)})


def _compile(port: Port) -> Measurement:
    """Relies on its family's fresh process, where no kernel is in memory yet."""
    problem, blocks = port.pose(), port.sweep[0]
    launch = problem.launch(blocks)
    with tempfile.TemporaryDirectory() as empty, triton.knobs.cache.scope():
        triton.knobs.cache.dir = empty
        # Loads the compiler, and warms it.
        x = tensors.normal("f32", 1024)
        first_add.add_kernel.warmup(x, x, x, 1024, 1024, grid=(1,))
        began = time.perf_counter()
        code = problem.kernel.warmup(
            *launch.arguments, grid=launch.programs, **launch.keywords(blocks)
        )
        seconds = time.perf_counter() - began
        if not any(Path(empty).glob(f"*/{code.name}.cubin")):
            raise RuntimeError("nothing was compiled")
    return Measurement(seconds * 1e6, str(blocks))
