"""with_numpy.py LIBRARY: the operator on the CPU, over NumPy's arrays."""

import sys

import numpy as np
from binding import Swiglu

swiglu = Swiglu(sys.argv[1])
gate, up = np.random.default_rng(1).standard_normal((2, 7, 1001), dtype=np.float32)
out = np.empty_like(gate)
swiglu(gate.__dlpack__(), up.__dlpack__(), out.__dlpack__())
np.testing.assert_allclose(out, gate / (1 + np.exp(-gate)) * up, rtol=1e-5, atol=1e-6)

with np.testing.assert_raises_regex(RuntimeError, "not contiguous"):
    swiglu(gate.T.__dlpack__(), up.__dlpack__(), out.__dlpack__())
print("The operator gives NumPy's result.")
