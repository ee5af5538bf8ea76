"""Finds the examples in a page of the manual. README.md gives the conventions."""

import re
from dataclasses import dataclass, field
from pathlib import Path

_BLOCK = re.compile(
    r"^(?P<indent> *)(?:```(?P<kind>[^\n]*)|<!-- hidden)\n(?P<body>.*?)"
    r"^(?P=indent)(?(kind)```|-->)$",
    re.MULTILINE | re.DOTALL,
)
_FILE_NAME = re.compile(r"// ([\w-]+\.(?:tg\.hpp|cpp))\b")


@dataclass
class Command:
    line: str
    fails: bool
    shown: list[str] = field(default_factory=list)


@dataclass
class Examples:
    files: dict[str, str] = field(default_factory=dict)
    includes: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)


def read(page: Path) -> Examples:
    text = page.read_text(encoding="utf-8")
    examples = Examples()
    for block in _BLOCK.finditer(text):
        kind = "cpp" if block["kind"] is None else block["kind"].strip()
        lines = [
            line.removeprefix(block["indent"]) for line in block["body"].splitlines()
        ]
        first_line = text.count("\n", 0, block.start("body")) + 1
        origin = f'#line {first_line} "{page.name}"'
        if kind == "cpp" and (name := _FILE_NAME.match(lines[0])):
            examples.files[name[1]] = "\n".join(lines) + "\n"
        elif kind == "cpp":
            examples.statements += [origin, *_hoist_includes(lines, examples)]
        elif kind == "cpp kernel":
            examples.declarations += [origin, *_hoist_includes(lines, examples)]
        elif kind in ("console", "console fails"):
            examples.commands += _commands(lines, fails=kind != "console")
    return examples


def _hoist_includes(lines: list[str], examples: Examples) -> list[str]:
    examples.includes += [line for line in lines if line.startswith("#include")]
    return ["" if line.startswith("#include") else line for line in lines]


def _commands(lines: list[str], fails: bool) -> list[Command]:
    commands: list[Command] = []
    for line in "\n".join(lines).replace("\\\n", " ").splitlines():
        if line.startswith("$ "):
            commands.append(Command(line[2:], fails))
        elif commands and line.strip():
            commands[-1].shown.append(line)
    return [command for command in commands if command.line.startswith("tegula ")]


def first_missing(shown: list[str], output: str) -> str | None:
    """The first shown line that the output lacks, whatever the spacing."""
    rest = iter(" ".join(line.split()) for line in output.splitlines())
    for line in shown:
        parts = [" ".join(part.split()) for part in line.split("...")]
        pattern = re.compile(".*".join(map(re.escape, parts)))
        if any(parts) and not any(pattern.search(actual) for actual in rest):
            return line
    return None
