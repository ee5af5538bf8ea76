"""`tegula tune-library` writes a table, and the library follows it."""

import json
import unittest
from pathlib import Path

from command import CommandTest

ADD = "bench --small --only add/f32"
PRODUCT = "bench --small --only matmul/f32"
SELECT = "bench --small --only select"


class TuneLibrary(CommandTest):
    def test_the_library_takes_its_tiling_from_the_file(self) -> None:
        results = self.json("tune-library --only add --file t.json")["results"]
        self.assertEqual([row["subject"] for row in results], ["add bf16", "add float"])
        table = json.loads(Path("t.json").read_text())
        self.assertEqual([entry["key"] for entry in table["entries"]], [[2], [4]])
        self.assertEqual(table["entries"][1]["winner"], results[1]["winner"])

        def run_with(status: int = 0, **changes: str) -> str:
            entry = table["entries"][1] | changes
            Path("t.json").write_text(json.dumps(table | {"entries": [entry]}))
            return self.tegula(
                ADD, status, TEGULA_LIBRARY_TUNING="t.json", TEGULA_LOG="1"
            ).stderr

        self.assertIn("TILE0=16>", run_with(winner="block=16 warps=1"))
        self.assertNotIn("TILE0=16>", run_with(winner="block=16", device="another"))
        self.assertIn("power of two", run_with(1, winner="block=100"))
        self.assertIn("`blok=16` does not set", run_with(1, winner="blok=16"))

    def test_a_product_takes_the_winner_of_its_class(self) -> None:
        results = self.json("tune-library --only matmul --file t.json")["results"]
        self.assertIn("matmul float 16x", str(results))
        table = json.loads(Path("t.json").read_text())

        def run_with(winner: str, rows: int, status: int = 0) -> str:
            entries = [
                entry | {"winner": winner}
                for entry in table["entries"]
                if entry["key"][1] == rows
            ]
            Path("t.json").write_text(json.dumps(table | {"entries": entries}))
            return self.tegula(
                PRODUCT, status, TEGULA_LIBRARY_TUNING="t.json", TEGULA_LOG="1"
            ).stderr

        winner = "rows=8 columns=16 depth=16 stages=1 warps=1"
        self.assertIn("BM=8, BN=16, BK=16", run_with(winner, 64))
        self.assertNotIn("BM=8, BN=16, BK=16", run_with(winner, 16))
        self.assertIn("`columns` is 0", run_with("rows=8 depth=16", 64, 1))

    def test_a_selection_takes_the_winner_of_its_class(self) -> None:
        self.tegula("tune-library --only select_if --file t.json")
        table = json.loads(Path("t.json").read_text())
        keys = [entry["key"] for entry in table["entries"]]
        self.assertEqual(keys, [[4, 1 << 17], [4, 1 << 20], [4, 1 << 24]])
        table["entries"][0]["winner"] = "block=512 warps=2"
        Path("t.json").write_text(json.dumps(table))
        done = self.tegula(SELECT, TEGULA_LIBRARY_TUNING="t.json", TEGULA_LOG="1")
        self.assertIn("BLOCK=512", done.stderr)

    def test_wrong_names_and_damaged_files_are_refused(self) -> None:
        self.refused("tune-library --only sofmax --file t.json", "Choose from add")
        self.assertFalse(Path("t.json").exists())
        Path("t.json").write_text("{")
        self.refused("tune-library --only add --file t.json", "left as it is")
        self.assertEqual(Path("t.json").read_text(), "{")
        missing = self.tegula(ADD, 1, TEGULA_LIBRARY_TUNING="absent.json")
        self.assertIn("does not exist", missing.stderr)


if __name__ == "__main__":
    unittest.main()
