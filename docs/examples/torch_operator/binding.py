"""Calls swiglu.cpp with DLPack capsules, from any library that makes them."""

import ctypes

_contents = ctypes.pythonapi.PyCapsule_GetPointer
_contents.argtypes = [ctypes.py_object, ctypes.c_char_p]
_contents.restype = ctypes.c_void_p


class Swiglu:
    def __init__(self, library: str) -> None:
        self._forward = ctypes.CDLL(library).swiglu_forward
        self._forward.argtypes = [ctypes.c_void_p] * 4
        self._forward.restype = ctypes.c_char_p

    def __call__(self, gate: object, up: object, out: object, stream: int = 0) -> None:
        tensors = [_contents(capsule, b"dltensor") for capsule in (gate, up, out)]
        if message := self._forward(*tensors, stream):
            raise RuntimeError(message.decode())
