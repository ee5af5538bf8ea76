"""with_torch.py LIBRARY: a PyTorch custom operator that runs on PyTorch's current stream."""

import sys

from binding import Swiglu

try:
    import torch
    from torch.utils.dlpack import to_dlpack
except ImportError:
    print("Skipped: PyTorch is not installed.")
    sys.exit(77)

_swiglu = Swiglu(sys.argv[1])


@torch.library.custom_op("example::swiglu", mutates_args=())
def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out = gate.new_empty(gate.shape)
    capsules = [to_dlpack(x.detach().contiguous()) for x in (gate, up, out)]
    if gate.is_cuda:
        with torch.cuda.device(gate.device):
            _swiglu(
                capsules[0],
                capsules[1],
                capsules[2],
                torch.cuda.current_stream().cuda_stream,
            )
    else:
        _swiglu(capsules[0], capsules[1], capsules[2])
    return out


@swiglu.register_fake
def _(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return gate.new_empty(gate.shape)


def check(out: torch.Tensor, gate: torch.Tensor, up: torch.Tensor) -> None:
    expected = torch.nn.functional.silu(gate.float()) * up.float()
    torch.testing.assert_close(out, expected.to(out.dtype))


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    gate, up = torch.randn(2, 64, 1001, device=device, dtype=torch.bfloat16)
    check(swiglu(gate, up), gate, up)
    if device == "cuda":
        # A capture makes a side stream current, and holds only what was launched there.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            out = swiglu(gate, up)
        gate.normal_()
        graph.replay()
        check(out, gate, up)
    print(f"The operator gives PyTorch's result on {device}.")


main()
