"""`tegula run`, and what all commands share."""

import os
import shutil
import unittest
from pathlib import Path

import numpy as np

from command import HERE, CommandTest

ADD = "run k.tg.hpp add --grid cdiv(n,BLOCK)"
SMALL = f"{ADD} x=iota:2x3 y=iota:6 out=zeros:2x3 n=6"
COMMANDS = (
    "run",
    "inspect",
    "time",
    "tune",
    "bench",
    "info",
    "cache",
    "embed",
    "bundle",
)


class Run(CommandTest):
    def test_gives_numpys_result_on_every_device(self) -> None:
        x, y = np.random.default_rng(2).standard_normal((2, 17, 59)).astype("f4")
        np.save("x.npy", x)
        np.save("y ü.npy", np.asfortranarray(y))
        for device in self.json("info")["devices"]:
            self.tegula(
                f"{ADD} x=x.npy 'y=y ü.npy' out=zeros:17x59 n=1003 --save out=x.out "
                f"--device {device['device']}"
            )
            np.testing.assert_array_equal(np.load("x.out"), x + y)

    def test_tensors_take_their_extents_from_their_files(self) -> None:
        random = np.random.default_rng(3)
        a, b = (random.integers(-4, 5, s).astype("f4") for s in [(70, 33), (33, 90)])
        np.save("a.npy", a)
        np.save("b.npy", np.asfortranarray(b))
        shutil.copy(HERE.parents[1] / "tools/bench/kernels/matmul.tg.hpp", ".")
        words = "matmul.tg.hpp matmul -D T=bf16 --grid 3 a=a.npy b=b.npy"
        self.tegula(f"run {words} c=zeros:70x90 --save c=c.npy")
        np.testing.assert_array_equal(np.load("c.npy"), a @ b)
        self.refused(f"run {words} c=zeros:1x70x90", "tiles of 2 axes")
        self.assertEqual(
            self.json(f"tune {words} c=zeros:70x90 --runs 1")["key"],
            [128, 64, 64, 128, 128, 128],
        )

    def test_words_come_in_any_order(self) -> None:
        done = self.tegula(
            "--print out run n=6 -DT=float x=iota:6 k.tg.hpp --grid=1 -D BLOCK=128 "
            "y=iota:6 add --print x out=zeros:2x3"
        )
        self.assertEqual(
            done.stdout,
            "out = [[0, 2, 4],\n       [6, 8, 10]]\nx = [0, 1, 2, 3, 4, 5]\n",
        )

    def test_numbers_and_grids_reach_the_kernel(self) -> None:
        result = self.json(
            "run k.tg.hpp numbers out=zeros:5 small=-3 large=0x100000000 real=1e-1 "
            "flag=true --grid 'ROWS, TWICE/WIDTH, large/2147483648-small-1' --print out"
        )
        self.assertEqual(result["grid"], [3, 2, 4])
        wanted = [-3, 2**32, float(np.float32(0.1)), 1, 423]
        self.assertEqual(result["printed"]["out"]["values"], wanted)

    def test_random_arrays_repeat_and_differ_by_name(self) -> None:
        words = f"{ADD} x=random:96 y=random:96 out=zeros:96 n=0 --print x --print y"
        printed = self.json(words)["printed"]
        self.assertEqual(printed, self.json(words)["printed"])
        values = printed["x"]["values"] + printed["y"]["values"]
        self.assertEqual(len({v for v in values if 0 <= v < 1}), 192)

    def test_a_wrong_call_has_status_2_and_writes_nothing(self) -> None:
        for words, phrase in [
            (SMALL.replace("k.tg", "none.tg"), "none.tg.hpp"),
            (SMALL.replace(" add ", " sub "), "sub"),
            (SMALL.replace(" add ", " "), "has: add, keep"),
            (SMALL.replace(" n=6", ""), "needs a value for: n"),
            (SMALL.replace("--grid cdiv(n,BLOCK)", ""), "--grid is missing"),
            (SMALL.replace("cdiv(n,BLOCK)", "-1"), "grid"),
            (SMALL.replace("n=6", "n=six"), "is a number"),
            (SMALL.replace("n=6", "n=4294967302"), "4294967302"),
            (SMALL.replace("n=6", "n=6.5").replace("cdiv(n,BLOCK)", "1"), "`n`"),
            (SMALL.replace("iota:6", "6"), "`y` is an array"),
            (SMALL.replace("iota:6", "iota:6x"), "such as 1000 or 4x64"),
            (SMALL.replace("iota:6", "zeros:99999999999999"), "device's memory"),
            (SMALL.replace("iota:6", "absent.npy"), "cannot read absent.npy"),
            (SMALL + " n=7", "twice"),
            (SMALL + " z=1", "It has: x, y, out, n"),
            (SMALL + " BLOCK=1", "-D BLOCK="),
            (SMALL + " -D SIZE=1", "SIZE"),
            (SMALL + " -D BLOCK=64,128", "list"),
            (SMALL + " -D 'BLOCK=1>(); int x'", "BLOCK"),
            (SMALL + " --warps 3", "warps"),
            (SMALL + " --print n", "only an array"),
            (SMALL + " --save x=absent/x.npy", "folder does not exist"),
            (SMALL + " --save x=./out.npy", "twice"),
            (SMALL + " --device tpu", "tpu"),
            (SMALL + " --fast", "--fast"),
        ]:
            self.refused(words + " --save out=out.npy", phrase)

    def test_a_compile_error_starts_with_the_users_line(self) -> None:
        Path("bad.tg.hpp").write_text(
            "#include <tegula/dsl.hpp>\ninline void bad(float* x) {\n"
            "  tg::store(x + tg::arange<0, 8>(), tg::zeros<float, 4>());\n}\n"
        )
        done = self.tegula("run bad.tg.hpp bad x=zeros:8 --grid 1", status=1)
        self.assertRegex(done.stderr.splitlines()[0], r"bad.tg.hpp:3")
        self.assertLessEqual(done.stderr.count("\n"), 40)

    def test_a_wild_access_has_status_1_and_keeps_an_older_file(self) -> None:
        Path("out.npy").write_text("older")
        poke = "run k.tg.hpp poke out=zeros:512 --grid 2 --save out=out.npy"
        self.refused(f"{poke} at=1099511627776", "poke", status=1)
        self.refused(f"{poke} at=1 --device cpu", "outside `out`", status=1)
        self.assertEqual(Path("out.npy").read_text(), "older")

    def test_a_failed_check_has_status_1_and_names_the_line(self) -> None:
        words = SMALL.replace("n=6", "n=7") + " --check --save out=out.npy"
        self.refused(words, "k.tg.hpp:7", status=1)

    def test_a_saved_file_may_be_an_input_or_a_link(self) -> None:
        np.save("real.npy", np.ones(6, "f4"))
        os.symlink("real.npy", "link.npy")
        self.tegula(f"{ADD} x=link.npy y=iota:6 out=link.npy n=6 --save out=link.npy")
        self.assertEqual(np.load("real.npy").tolist(), [1, 2, 3, 4, 5, 6])


class Housekeeping(CommandTest):
    def test_every_command_has_help(self) -> None:
        listing = self.tegula("--help").stdout
        for name in COMMANDS:
            self.assertIn(f"  {name} ", listing)
            self.assertIn(f"tegula {name}", self.tegula(f"{name} --help").stdout)
        self.refused("", "Usage")
        self.refused("walk", "no command `walk`")

    def test_the_cache_is_shown_and_cleared(self) -> None:
        self.assertIn("compiled", self.tegula(SMALL, TEGULA_LOG="1").stderr)
        self.assertIn("cached", self.tegula(SMALL, TEGULA_LOG="1").stderr)
        self.assertGreater(self.json("cache")["entries"], 0)
        self.assertEqual(self.tegula("cache path").stdout, self.cache + "\n")
        self.assertEqual(self.json("cache clear")["entries"], 0)
        self.refused("cache empty", "info, path and clear")

    def test_embed_writes_a_depfile_with_the_included_files(self) -> None:
        Path("top file.tg.hpp").write_text('#include "k.tg.hpp"\n')
        self.tegula("embed 'top file.tg.hpp' -o text.cpp")
        rule = "text.cpp: top\\ file.tg.hpp k.tg.hpp\ntop\\ file.tg.hpp:\nk.tg.hpp:\n"
        self.assertEqual(Path("text.cpp.d").read_text(), rule)
        self.tegula("embed 'top file.tg.hpp' -o text.cpp --depfile named.d")
        self.assertEqual(Path("named.d").read_text(), rule)
        self.refused("embed k.tg.hpp --depfile other.d", "needs -o")
        self.refused("embed k.tg.hpp -o new.cpp --depfile k.tg.hpp", "would overwrite")

    def test_embed_never_overwrites_its_input(self) -> None:
        self.refused("embed k.tg.hpp -o ./k.tg.hpp", "would overwrite")
        self.refused("embed absent.tg.hpp -o text.cpp", "absent.tg.hpp")


if __name__ == "__main__":
    unittest.main()
