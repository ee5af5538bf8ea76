"""`tegula time`, `tune` and `bench`. No test depends on how fast anything is."""

import json
import subprocess
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

from command import HERE, CommandTest

BUMP = "k.tg.hpp bump --grid cdiv(n,BLOCK) out=iota:1000 n=1000 --runs 3"


def words_in_picture(path: str) -> list[str]:
    return [text.strip() for text in ElementTree.parse(path).getroot().itertext()]


class Timing(CommandTest):
    def test_time_rates_each_candidate_against_the_ceilings(self) -> None:
        report = self.json(f"time {BUMP} -D BLOCK=128,16,48 --flops n --plot p.svg")
        first, second, broken = report["results"]
        self.assertEqual(first["definitions"], {"BLOCK": 128})
        self.assertEqual(
            (first["bytes"], first["flops"], first["runs"]), (4000, 1000, 3)
        )
        self.assertAlmostEqual(first["gigabytes_per_second"] * first["microseconds"], 4)
        self.assertAlmostEqual(
            first["share_of_peak_bandwidth"] * report["peak_gigabytes_per_second"],
            first["gigabytes_per_second"],
        )
        self.assertEqual((second["outcome"], broken["outcome"]), ("timed", "skipped"))
        self.assertIn("BLOCK=16", words_in_picture("p.svg"))
        self.assertIn("Roofline", " ".join(words_in_picture("p.svg")))

    def test_tune_names_the_wrong_and_the_broken_and_stores_the_winner(self) -> None:
        words = f"tune {BUMP} -D BLOCK=16,128,48 --file t.json"
        self.refused(words, "BLOCK=128: out[1] is 101, not 1 as with BLOCK=16", 1)
        self.refused(f"{words} --reference BLOCK=64", "fits no candidate")
        text = self.tegula(f"{words} --reference BLOCK=128").stdout
        self.assertRegex(text, r"BLOCK=16 +rejected.*out\[1\] is 1, not 101")
        self.assertRegex(text, r"BLOCK=48 +skipped.*48 is no block")
        self.assertIn("winner: BLOCK=128", text)
        self.tegula(f"tune {BUMP} -D BLOCK=128 --key n,7 --file t.json")
        entries = json.loads(Path("t.json").read_text())["entries"]
        self.assertEqual([entry["key"] for entry in entries], [[1024], [1000, 7]])

    def test_a_whole_number_for_a_float_is_not_in_the_key(self) -> None:
        Path("k.tg.hpp").write_text(
            "#include <tegula/dsl.hpp>\n"
            "void put(float* out, float x, int n) { tg::store(out, x, n > 0); }\n"
        )
        words = "k.tg.hpp put --grid 1 out=zeros:1 x=2 n=1000"
        self.assertEqual(self.json(f"tune {words}")["key"], [1024])

    def test_tuning_leaves_arrays_as_one_launch_would(self) -> None:
        words = BUMP.replace("1000", "3")
        tuned = self.json(f"tune {words} -D BLOCK=128 --print out")
        self.assertEqual(tuned["printed"]["out"]["values"], [100, 101, 102])

    def test_tune_refuses_what_it_cannot_do(self) -> None:
        self.refused(f"tune {BUMP} -D BLOCK=48 --warps 4,8", "None of the 2", status=1)
        many = ",".join(map(str, range(1, 3000)))
        self.refused(f"tune {BUMP} -D BLOCK={many} --warps 4,8", "more than 4096")
        Path("t.json").write_text('{"version": 1, "entries": [')
        self.refused(f"tune {BUMP} -D BLOCK=128 --file t.json", "t.json")
        self.assertEqual(Path("t.json").read_text(), '{"version": 1, "entries": [')

    def test_bench_writes_what_compare_reads_and_draws_any_name(self) -> None:
        bench = "bench --small --only copy"
        self.tegula(f"{bench} --json ours.json")
        report = json.loads(Path("ours.json").read_text())
        (result,) = report["results"]
        self.assertEqual((result["case"], result["unit"]), ("copy/u8/1048576", "GB/s"))
        work = result["rate"] * result["microseconds"] * 1e3
        self.assertAlmostEqual(work / 2**21, 1, places=2)

        result["peer"] = "<a & b>"
        Path("peers.json").write_text(json.dumps(report))
        compare = HERE.parents[1] / "tools" / "peers" / "compare.py"
        table = subprocess.check_output(
            [sys.executable, compare, "peers.json", "ours.json"]
        )
        self.assertRegex(table.decode(), r"overall +1 +1.000")
        self.tegula(f"{bench} --peers peers.json --plot p.svg")
        self.assertIn("x <a & b>", " ".join(words_in_picture("p.svg")))

        Path("peers.json").write_text(json.dumps(report | {"device": "another"}))
        self.refused(f"{bench} --peers peers.json", "one card")
        self.refused("bench --only cop", "no family `cop`")


if __name__ == "__main__":
    unittest.main()
