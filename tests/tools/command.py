"""Runs the `tegula` command that TEGULA_COMMAND names, on the default device."""

import json
import os
import resource
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
COMMAND = os.path.abspath(os.environ.get("TEGULA_COMMAND", "build/tegula"))


class CommandTest(unittest.TestCase):
    """Each test has an empty folder that holds k.tg.hpp. A class shares one cache."""

    cache: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.cache = tempfile.mkdtemp()
        cls.addClassCleanup(shutil.rmtree, cls.cache)

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="tegula test "))
        self.addCleanup(shutil.rmtree, self.folder)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        shutil.copy(HERE / "kernels.tg.hpp", "k.tg.hpp")

    def tegula(
        self, words: str, status: int = 0, memory: int = 0, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        def limit_memory() -> None:
            if memory:
                resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

        done = subprocess.run(
            [COMMAND, *shlex.split(words)],
            env=os.environ | {"TEGULA_CACHE": self.cache} | variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            preexec_fn=limit_memory,
            check=False,
        )
        self.assertEqual(done.returncode, status, f"tegula {words}\n{done.stderr}")
        return done

    def json(self, words: str) -> dict[str, Any]:
        return json.loads(self.tegula(words + " --json -").stdout)

    def refused(self, words: str, phrase: str, status: int = 2) -> None:
        """The call fails by `phrase`, briefly, and prints and leaves nothing."""
        with self.subTest(words=words[:200]):
            before = sorted(self.folder.iterdir())
            done = self.tegula(words, status)
            self.assertIn(phrase, done.stderr)
            self.assertLess(len(done.stderr), 6000)
            self.assertEqual(done.stdout, "")
            self.assertEqual(sorted(self.folder.iterdir()), before)

    def need_nvrtc(self) -> None:
        if self.json("info")["nvrtc"]["problem"]:
            self.skipTest("there is no NVRTC")
