"""The benchmark and its peers draw the same products from a seed."""

import json
import runpy
import unittest
from pathlib import Path

from command import HERE, CommandTest

GENERATOR = HERE.parents[1] / "tools/peers/families/matmul_draw.py"


class DrawnProducts(CommandTest):
    def test_both_sides_draw_the_same_shapes(self) -> None:
        report = self.json("bench --small --only add/f32")
        draw = runpy.run_path(str(GENERATOR))["shapes"]
        words = "bench --list --only matmul_shapes --peers peers.json"
        for seed in (1, 2027):
            theirs = [shape.name for shape in draw(seed)]
            # At full size, the CPU lists only the cases that the peers have.
            rows = [report["results"][0] | {"case": name} for name in theirs]
            Path("peers.json").write_text(json.dumps(report | {"results": rows}))
            ours = self.tegula(words, TEGULA_BENCH_SEED=str(seed)).stdout.split()
            self.assertEqual(ours, theirs)
            self.assertGreaterEqual(len(ours), 50)
        self.assertNotEqual(draw(1), draw(2027))


if __name__ == "__main__":
    unittest.main()
