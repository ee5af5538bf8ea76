"""Builds and runs the examples of one page of the manual."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import page

SKIPPED = 77
_DEMO_KERNEL = Path(__file__).parents[2] / "tools" / "demo" / "vector_add.tg.hpp"
_RECORDING = "launched.tgr"
_STANDARD_HEADERS = ("cassert", "cstdio", "string", "vector")


@dataclass(frozen=True)
class Workshop:
    folder: Path
    tegula: str
    compiler: list[str]
    libraries: list[str]

    def run(self, command: list[str], fails: bool = False) -> str:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | {"TEGULA_RECORD": str(self.folder / _RECORDING)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode not in ((1, 2) if fails else (0,)):
            self.skip_if_for_want_of_nvrtc(done.stdout)
            sys.exit(f"{shlex.join(command)}\n{done.stdout}exit {done.returncode}")
        return done.stdout

    def skip_if_for_want_of_nvrtc(self, output: str) -> None:
        info = json.loads(subprocess.check_output([self.tegula, "info", "--json", "-"]))
        problem = info["nvrtc"]["problem"]
        if problem and problem in output:
            sys.exit(SKIPPED)


def _joined_program(examples: page.Examples, kernel_files: list[str]) -> str:
    lines = [
        "#include <tegula/tegula.hpp>",
        *(f"#include <{header}>" for header in _STANDARD_HEADERS),
        *(f'#include "{name}"' for name in kernel_files),
        *examples.includes,
        "int main() {",
        *examples.statements,
        "}",
    ]
    return "\n".join(lines) + "\n"


def _check_code(examples: page.Examples, shop: Workshop) -> None:
    kernel_files = [name for name in examples.files if name.endswith(".tg.hpp")]
    programs = [name for name in examples.files if name.endswith(".cpp")]
    if examples.statements:
        text = _joined_program(examples, kernel_files)
        (shop.folder / "page.cpp").write_text(text, encoding="utf-8")
        programs.append("page.cpp")
    if examples.declarations or (kernel_files and not examples.statements):
        lines = [f'#include "{name}"' for name in kernel_files]
        lines += ["#include <tegula/dsl.hpp>", *examples.includes]
        lines += ["using namespace tg;", *examples.declarations, ""]
        (shop.folder / "kernels.cpp").write_text("\n".join(lines), encoding="utf-8")
        shop.run([*shop.compiler, "-fsyntax-only", "kernels.cpp"])
    if programs:
        embedded = sorted({*kernel_files, _DEMO_KERNEL.name})
        folders = [word for word in shop.compiler if word.startswith("-I")]
        shop.run([shop.tegula, "embed", *embedded, *folders, "-o", "text.cpp"])
    for program in programs:
        shop.run([*shop.compiler, program, "text.cpp", *shop.libraries, "-o", "app"])
        print(shop.run(["./app"]), end="")


def _check_commands(examples: page.Examples, shop: Workshop) -> None:
    for command in examples.commands:
        words = shlex.split(command.line, comments=True)
        output = shop.run([shop.tegula, *words[1:]], command.fails)
        if missing := page.first_missing(command.shown, output):
            sys.exit(f"$ {command.line}\n{output}\nThe page also shows: {missing}")


def _check_cards(examples: page.Examples, shop: Workshop, fits: str) -> None:
    """The kernels that the page launched, and those that it only declares."""
    files = [_RECORDING] if (shop.folder / _RECORDING).exists() else []
    if examples.declarations:
        lines = ["#include <tegula/dsl.hpp>"]
        lines += [line for line in examples.includes if ".tg.hpp" in line]
        lines += [f'#include "{name}"' for name in examples.files if ".tg." in name]
        lines += ["using namespace tg;", *examples.declarations, ""]
        (shop.folder / "declared.tg.hpp").write_text("\n".join(lines), encoding="utf-8")
        files.append("declared.tg.hpp")
    print(shop.run([fits, *files]), end="")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--tegula", required=True, help="the command's path")
    parser.add_argument("--compile", action="append", help="a word of the compile")
    parser.add_argument("--link", action="append", help="a library or a linker flag")
    parser.add_argument("--fits", help="the program that checks kernels on each card")
    options = parser.parse_args()
    examples = page.read(options.page)
    if examples == page.Examples():
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        shop = Workshop(Path(folder), options.tegula, options.compile, options.link)
        files = {_DEMO_KERNEL.name: _DEMO_KERNEL.read_text()} | examples.files
        for name, text in files.items():
            (shop.folder / name).write_text(text, encoding="utf-8")
        _check_code(examples, shop)
        _check_commands(examples, shop)
        if options.fits:
            _check_cards(examples, shop, options.fits)
    return 0


if __name__ == "__main__":
    sys.exit(main())
