"""Checked mode from the command line, and the replay of a failed launch."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np

from command import COMMAND, CommandTest

KERNEL = """#include <tegula/dsl.hpp>
namespace mine {
template <class T, int BLOCK = 4>
void scale(T* x, float* out, float by, bool twice, int n) {
  auto i = tg::program_id(0) * BLOCK + tg::arange<0, BLOCK>();
  auto scaled = tg::load(x + i, i < n) * (twice ? 2 * by : by);
  tg::store(x + i, scaled, i < n);
  tg::store(out + i, scaled);
}
}
"""
CALL = (
    "run scale.tg.hpp scale -D T=bf16 --grid 2 x=iota:6 out=zeros:6 by=0.1 "
    "twice=true n=6"
)
FAULT = "scale.tg.hpp:8: store past the end of `out` (6 elements): index 6, program 1, tile element 2."


class Check(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        Path("scale.tg.hpp").write_text(KERNEL)

    def saved_launch(self) -> Path:
        done = self.tegula(f"{CALL} --check", 1, TEGULA_CHECK_SAVE="it's saved")
        (script,) = Path("it's saved").glob("scale-*/replay.sh")
        self.assertIn(f"{script.parent.name}/replay.sh", done.stderr)
        return script

    def replay(self, script: Path, **variables: str) -> str:
        return subprocess.run(
            ["sh", script],
            env=os.environ
            | {"TEGULA": COMMAND, "TEGULA_CACHE": self.cache}
            | variables,
            input="print n\nkill\nquit\n",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        ).stdout

    def test_each_switch_reports_the_fault(self) -> None:
        for switch in ("--check", "--check-bounds"):
            self.refused(f"{CALL} {switch} --save out=out.npy", FAULT, 1)
        for level in ("1", "bounds"):
            self.assertIn(FAULT, self.tegula(CALL, 1, TEGULA_CHECK=level).stderr)

    def test_a_saved_launch_has_its_inputs_and_fails_again(self) -> None:
        script = self.saved_launch()
        np.testing.assert_array_equal(np.load(script.parent / "x.npy"), np.arange(6))
        self.assertIn(FAULT, self.replay(script, DEBUGGER=""))

    def test_a_folder_that_cannot_be_made_does_not_hide_the_fault(self) -> None:
        done = self.tegula(f"{CALL} --check", 1, TEGULA_CHECK_SAVE="k.tg.hpp/folder")
        self.assertIn(FAULT, done.stderr)
        self.assertIn("was not saved", done.stderr)

    @unittest.skipUnless(shutil.which("gdb"), "there is no gdb")
    def test_gdb_stops_at_the_kernels_line(self) -> None:
        output = self.replay(self.saved_launch())
        if "Python is not supported" in output or "ptrace" in output:
            self.skipTest("gdb has no Python, or may not trace")
        self.assertRegex(output, r"\n8\s+tg::store\(out \+ i, scaled\);")
        self.assertIn("$1 = 6", output)


if __name__ == "__main__":
    unittest.main()
