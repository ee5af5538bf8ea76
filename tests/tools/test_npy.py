"""Files that NumPy wrote go through `tegula run`, and NumPy reads what comes back."""

import unittest
from pathlib import Path

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from command import CommandTest

Array = NDArray[np.generic]
INTEGERS = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
CODES = ("b1", *INTEGERS, "f2", "f4", "f8", "c8", "c16")


def keep(**values: str) -> str:
    arguments = dict.fromkeys((*CODES, "bf", "e4"), "zeros:1") | values
    return "run k.tg.hpp keep --device cpu --grid 1 " + " ".join(
        f"{name}={value}" for name, value in arguments.items()
    )


def with_header(header: str, data: bytes = b"") -> bytes:
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


class Files(CommandTest):
    def round_trip(self, arrays: dict[str, Array], version: int = 1) -> None:
        for name, array in arrays.items():
            with open(f"{name}.npy", "wb") as file:
                npy.write_array(file, array, (version, 0))
        saves = "".join(f" --save '{name}=out {name}.npy'" for name in arrays)
        self.tegula(keep(**{name: f"{name}.npy" for name in arrays}) + saves)
        for name, array in arrays.items():
            saved = np.load(f"out {name}.npy")
            self.assertEqual((saved.dtype, saved.shape), (np.dtype(name), array.shape))
            self.assertEqual(saved.tobytes(), array.astype(name).tobytes())

    def test_every_type_order_shape_and_version(self) -> None:
        random = np.random.default_rng(1)
        shapes = [(), (0,), (3, 0, 2), (7,), (3, 5), (2, 3, 1, 4), (130, 131)]
        for turn, shape in enumerate(shapes * 2):
            with self.subTest(shape=shape, turn=turn):
                arrays: dict[str, Array] = {}
                for index, code in enumerate(CODES):
                    values = np.asarray(random.uniform(0, 120, shape))
                    values = np.asarray(values > 60) if code == "b1" else values
                    values = np.asarray(values * (1 - 2j)) if "c" in code else values
                    arrays[code] = values.astype(
                        "<>"[(turn + index) % 2] + code,
                        order="F" if turn >= len(shapes) else "C",
                    )
                self.round_trip(arrays, version=1 + turn % 3)

    def test_float32_converts_for_types_that_numpy_lacks(self) -> None:
        np.save("x.npy", np.array([[1, 1 + 2**-8, 1 + 3 * 2**-8, -1000]], "f4"))
        self.tegula(keep(bf="x.npy", e4="x.npy") + " --save bf=b.npy --save e4=e.npy")
        self.assertEqual(np.load("b.npy").dtype, np.float32)
        self.assertEqual(np.load("b.npy").tolist(), [[1, 1, 1 + 2**-6, -1000]])
        self.assertEqual(np.load("e.npy").tolist(), [[1, 1, 1, -448]])

    def test_headers_of_other_writers(self) -> None:
        header = '{ "shape":(2L,),"fortran_order" :False,\t"descr":"=i2"}\r\n'
        Path("x.npy").write_bytes(with_header(header, b"\1\0\xff\xff"))
        printed = self.tegula(keep(i2="x.npy") + " --print i2").stdout
        self.assertEqual(printed, "i2 = [1, -1]\n")

    def test_other_contents_are_refused_by_name(self) -> None:
        unfit: list[tuple[Array, str]] = [
            (np.zeros(2), "holds float64, but `f4` points to float"),
            (np.zeros(2, "c8"), "holds complex64, but `f4` points to float"),
            (np.array(["a"]), "text"),
            (np.array([{}]), "pickled"),
            (np.zeros(2, "f4,f4"), "structured"),
            (np.zeros(2, "M8[s]"), "dates"),
        ]
        for array, phrase in unfit:
            np.save("x.npy", array)
            self.refused(keep(f4="x.npy"), phrase)
        np.savez("x.npz", np.zeros(2))
        self.refused(keep(f4="x.npz"), "zip archive")

    def test_damage_is_refused_within_a_small_memory(self) -> None:
        self.tegula(keep())  # so that the limit below meets no compiler
        start = "{'descr':'<f4','fortran_order':False,'shape':"
        for contents, phrase in [
            (b"", "empty"),
            (b"1,2,3\n4,5,6\n", "not a .npy"),
            (b"\x93NUMPY\2\0\xff\xff\xff\xff", "limit"),
            (b"\x93NUMPY\4\0\0\0", "version 4"),
            (with_header(start + "(3,)}")[:30], "cut short"),
            (with_header(start + "(3,)}", bytes(11)), "needs 12 bytes"),
            (with_header(start + "(1000000000000,)}", bytes(8)), "cut short"),
            (with_header(start + "(4294967296,4294967296)}"), "2^63"),
            (with_header(start + "(-1,)}"), "damaged"),
        ]:
            with self.subTest(phrase=phrase):
                Path("x.npy").write_bytes(contents)
                done = self.tegula(keep(f4="x.npy"), status=2, memory=1 << 30)
                self.assertRegex(done.stderr, "cannot read x.npy: ")
                self.assertIn(phrase, done.stderr)


if __name__ == "__main__":
    unittest.main()
