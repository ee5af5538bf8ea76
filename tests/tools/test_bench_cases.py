"""Every case of `tegula bench` passes its check at its small size."""

import unittest

from command import CommandTest


class Cases(CommandTest):
    def test_every_case_gives_a_result(self) -> None:
        names = self.tegula("bench --small --list").stdout.split()
        results = self.json("bench --small --case-seconds 300")["results"]
        ours = {row["case"]: row for row in results if row["peer"] == "tegula"}
        self.assertEqual(list(ours), names)
        for name in ("launch/f32/1024", "tune/launch"):
            self.assertEqual(ours[name]["config"], "0 allocations a launch")
        self.assertEqual(ours["start/warm"]["config"], "0 compiled, NVRTC not loaded")
        self.assertEqual(ours["start/bundle"]["config"], "0 compiled, NVRTC not loaded")
        self.assertRegex(ours["start/cold"]["config"], "^1 compiled")


if __name__ == "__main__":
    unittest.main()
