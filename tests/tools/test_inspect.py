"""`tegula inspect`, which needs NVRTC and no GPU."""

import shutil
import subprocess
import unittest
from pathlib import Path

from command import HERE, CommandTest

ADD = "inspect k.tg.hpp add -D BLOCK=512 --arch sm_90"


class Inspect(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.need_nvrtc()

    def test_the_report_gives_widths_by_line_for_the_arguments_given(self) -> None:
        text = self.tegula(ADD).stdout
        self.assertRegex(text, r"k.tg.hpp:7: tg::store.*\n  2 loads, 16 bytes")
        self.assertRegex(text, r"occupancy +100%")
        report = self.json("inspect k.tg.hpp poke --arch sm_80 at=5")
        (store,) = (f for f in report["findings"] if f["kind"] == "store")
        self.assertEqual((store["bytes"], store["how"]), (4, "arguments"))

    def test_each_form_is_emitted(self) -> None:
        source = self.tegula(ADD + " --emit source").stdout
        self.assertIn("tg::load(x + i, i < n) + tg::load(y + i, i < n)", source)
        self.assertRegex(source, r"add<float, 512>")
        self.assertIn(".target sm_90", self.tegula(ADD + " --emit ptx").stdout)
        self.tegula(ADD + " --emit cubin -o add.cubin")
        self.assertEqual(Path("add.cubin").read_bytes()[:4], b"\x7fELF")
        self.refused(ADD + " --emit llvm", "llvm")
        self.refused(ADD.replace("sm_90", "hopper"), "hopper")

    def test_a_missing_disassembler_is_named(self) -> None:
        done = self.tegula(ADD + " --emit sass", status=2, TEGULA_NVDISASM="/absent")
        self.assertIn("nvdisasm", done.stderr)

    @unittest.skipUnless(shutil.which("nvdisasm"), "there is no nvdisasm")
    def test_sass_shows_the_wide_loads(self) -> None:
        self.assertIn("LDG.E.128", self.tegula(ADD + " --emit sass").stdout)

    @unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")
    def test_nvcc_compiles_the_standalone_source(self) -> None:
        shutil.copy(HERE / "mixed.tg.hpp", ".")
        self.tegula("inspect mixed.tg.hpp mixed --emit source --standalone -o k.cu")
        command = Path("k.cu").read_text().splitlines()[0].split()[1:]
        self.assertEqual(command[0], "nvcc")
        subprocess.run([*command[:-1], "k.cu"], check=True)
        self.assertIn(b"tg_mixed", Path("k.o").read_bytes())


if __name__ == "__main__":
    unittest.main()
