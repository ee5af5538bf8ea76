"""docs/api.md is what the headers now say."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class ApiPage(unittest.TestCase):
    page = (ROOT / "docs/api.md").read_text()

    def test_it_is_current(self) -> None:
        command = [sys.executable, str(ROOT / "tools/api_reference.py")]
        fresh = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertTrue(fresh.stdout == self.page, "run `tools/dev reference`")

    def test_it_has_declarations_and_comments_but_no_bodies(self) -> None:
        for name in ("MatmulOptions", "AttentionOptions", "DeviceProperties"):
            self.assertIn(f"struct {name} {{", self.page)
        self.assertIn("///< 90 for sm_90.", self.page)
        self.assertIn("void softmax(const Stream& stream,", self.page)
        self.assertIn("void prepare(Device device, typename For<", self.page)
        self.assertIn("class Warming {", self.page)
        self.assertIsNone(
            re.search(r"\n *return |private:|namespace detail", self.page)
        )


if __name__ == "__main__":
    unittest.main()
