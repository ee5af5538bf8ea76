"""Checks and times every configuration of a peer, and keeps the fastest."""

import itertools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from torch import Tensor

import tensors
import timing
from case import Case, Measurement, Peer

SWEEP_RUNS = 7
FINALISTS = 2

Outputs: TypeAlias = Tensor | tuple[Tensor, ...]
Variant = partial[Outputs]


@dataclass(frozen=True)
class Workload:
    """A case's data on the GPU, and each peer's ways to compute its outputs."""

    outputs: Outputs
    reference: Callable[[], Outputs]
    check: tensors.Check
    variants: Mapping[str, Sequence[Variant]]


def grid(launch: Callable[..., Outputs], **axes: Iterable[object]) -> list[Variant]:
    """One variant per combination of keyword values; a single one if none is given."""
    return [
        partial(launch, **dict(zip(axes, values, strict=True)))
        for values in itertools.product(*axes.values())
    ]


def swept_case(
    name: str,
    work: float,
    unit: str,
    prepare: Callable[[], Workload],
    peers: Sequence[str] = ("triton",),
    **other_peers: Peer,
) -> Case:
    swept = {peer: partial(_fastest, prepare, peer) for peer in peers}
    return Case(
        name,
        {**other_peers, **swept},
        work,
        unit,
        partial(_compiled_variants, prepare),
    )


def _compiled_variants(prepare: Callable[[], Workload]) -> list[Variant]:
    variants = prepare().variants
    return [*variants.get("triton", ()), *variants.get("torch.compile", ())]


def verify(workload: Workload, variant: Variant, expected: Outputs) -> None:
    for output in _each(workload.outputs):
        tensors.poison(output)
    for actual, wanted in zip(_each(variant()), _each(expected), strict=True):
        workload.check(actual, wanted)


def _fastest(prepare: Callable[[], Workload], peer: str) -> Measurement:
    workload = prepare()
    expected = workload.reference()
    timed: list[tuple[float, Variant]] = []
    failure: Exception = LookupError(f"{peer} has no configuration")
    for variant in workload.variants[peer]:
        try:
            verify(workload, variant, expected)
            microseconds = timing.device_microseconds(variant, SWEEP_RUNS)
        except Exception as error:  # noqa: BLE001 - the other variants may work
            failure = error
            print(f"  rejected {_label(variant)}: {error!r:.300}", file=sys.stderr)
        else:
            timed.append((microseconds, variant))
            print(f"  {microseconds:10.1f} us  {_label(variant)}", file=sys.stderr)
    if not timed:
        raise failure
    finals = []
    for _, variant in sorted(timed, key=lambda entry: entry[0])[:FINALISTS]:
        timing.rest()
        finals.append(Measurement(timing.device_microseconds(variant), _label(variant)))
        verify(workload, variant, expected)
    return min(finals, key=lambda final: final.microseconds)


def _label(variant: Variant) -> str:
    return " ".join(f"{key}={value}" for key, value in variant.keywords.items())


def _each(outputs: Outputs) -> tuple[Tensor, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)
