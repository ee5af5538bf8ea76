"""Every case, with the cases of a family next to each other."""

from families import (
    attention,
    elementwise,
    latency,
    matmul,
    matmul_shapes,
    norms,
    one_liners,
    pointers,
    ported,
    primitives,
    reductions,
    simulation,
    softmax,
    tiles,
    tuning,
    untuned,
)

CASES = [
    *primitives.CASES,
    *elementwise.CASES,
    *reductions.CASES,
    *softmax.CASES,
    *norms.CASES,
    *tiles.CASES,
    *matmul.CASES,
    *matmul_shapes.CASES,
    *attention.CASES,
    *pointers.CASES,
    *untuned.CASES,
    *ported.CASES,
    *simulation.CASES,
    *one_liners.CASES,
    *latency.CASES,
    *tuning.CASES,
]
