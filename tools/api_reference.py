"""Prints docs/api.md: the public headers' declarations, with their comments.

It relies on clang-format's layout: a declaration starts on a line of its own.
"""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("runtime/include", "kernels/include")
SHARED_WITH_KERNELS = ("comparison.tg.hpp", "sampling_settings.tg.hpp")
INTRODUCTION = """# Host API

This page lists what each public header declares. `<tegula/tegula.hpp>` includes those that every program needs, and `<tegula/kernels.hpp>` the library's. `tg` is short for the namespace `tegula`. Bodies, private members and constraints are left out, and a name in `detail` is not for direct use.

`tools/dev reference` writes this page from the headers' comments, so edit those instead.
"""

_LAUNCHER = "class Launcher<"
_LAUNCHER_NOTE = "/// A class that TG_KERNEL makes has these members, and `constants`."
_LITERAL_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)\'|//.*')
_TEMPLATE_HEAD = r"(?:template <.*>\s*)?"
_TYPE = re.compile(_TEMPLATE_HEAD + r"(class|struct) [^;=]*\{$")
_HIDDEN = re.compile(
    _TEMPLATE_HEAD + r"(static_assert|friend (class|struct)|(class|struct) \w+;|~)"
)
_INTERNAL_NAME = re.compile(
    r"detail::(Region|Backend|Queue|Allocation|Specialisation|HostTensor|ArgumentValue)"
)


def _code_of(line: str) -> str:
    return _LITERAL_OR_COMMENT.sub("", line).strip()


def _depth_change(code: str) -> int:
    return sum(map(code.count, "({")) - sum(map(code.count, ")}"))


def _items(lines: list[str]) -> Iterator[list[str]]:
    """Whole declarations, and single lines of comments, labels and blanks."""
    item: list[str] = []
    depth = 0
    for line in lines:
        item.append(line)
        code = _code_of(line)
        depth += _depth_change(code)
        if code.startswith("#") or item[0].startswith("#"):
            is_whole = not line.endswith("\\")
        else:
            is_whole = depth == 0 and (not code or code.endswith((";", "}", ":")))
        if is_whole:
            yield item
            item, depth = [], 0


def _without_body(text: str) -> str:
    """A function's declaration. Anything else is returned as it is."""
    text = re.sub(r"\[\[nodiscard\]\] |\binline | noexcept\b", "", text)
    text = re.sub(r" *(?<!/)//(?!/).*", "", text)
    if not text.rstrip().endswith("}"):
        return text
    depth = 0
    for at, character in enumerate(text):
        if depth == 0 and (character == "{" or text[at - 1 : at + 2] == " : "):
            return text[:at].rstrip() + ";"
        depth += _depth_change(character)
    return text


def _without_constraint(item: list[str]) -> list[str]:
    """A constraint ends at the first space that no bracket or operator holds open."""
    text = "\n".join(item)
    found = re.search(r"^ *requires ?", text, re.MULTILINE)
    if found is None:
        return item
    depth = 0
    for at in range(found.end(), len(text)):
        is_angle = text[at] in "<>" and text[at - 1] != " " and text[at + 1] != "="
        depth += (text[at] == "<") * 2 - 1 if is_angle else _depth_change(text[at])
        rest = text[at:].lstrip()
        is_joined = rest[:2] in ("&&", "||") or text[:at].rstrip()[-2:] in ("&&", "||")
        if depth == 0 and text[at].isspace() and not is_joined:
            indent = " " * (len(item[0]) - len(item[0].lstrip()))
            return (text[: found.start()] + indent + rest).split("\n")
    return item


def _shown(item: list[str]) -> list[str]:
    """What the reference keeps of one declaration."""
    codes = [_code_of(line) for line in item]
    whole = " ".join(codes)
    if whole.startswith("namespace"):
        if "detail" not in codes[0]:
            return _declarations(item[1:-1])
        launchers = (part for part in _items(item[1:-1]) if _LAUNCHER in "".join(part))
        return [line for part in launchers for line in (_LAUNCHER_NOTE, *_shown(part))]
    if whole.startswith("#"):
        macro = re.match(r"#define TG_\w+(\(.*?\))?", whole)
        return [macro[0]] if macro else []
    opening = next((i for i, code in enumerate(codes) if code.endswith("{")), 0)
    if kind := _TYPE.match(" ".join(codes[: opening + 1])):
        members = _declarations(item[opening + 1 : -1], is_public=kind[1] == "struct")
        label = [" public:"] if kind[1] == "class" else []
        head = [line.replace("[[nodiscard]] ", "") for line in item[: opening + 1]]
        return [*head, *label, *members, item[-1]]
    text = _without_body("\n".join(_without_constraint(item)))
    if _HIDDEN.match(whole) or "= delete" in whole or _INTERNAL_NAME.search(text):
        return []
    return text.split("\n")


def _declarations(lines: list[str], is_public: bool = True) -> list[str]:
    kept: list[str] = []
    comment: list[str] = []
    for item in _items(lines):
        first = item[0].strip()
        if first in ("public:", "protected:", "private:"):
            is_public = first == "public:"
        elif first.startswith("//"):
            comment += item if first.startswith("///") else []
        elif not first:
            kept += [""] if kept and kept[-1] else []
            comment = []
        else:
            shown = _shown(item) if is_public else []
            is_documented = comment or not first.startswith("#")
            kept += [*comment, *shown] if shown and is_documented else []
            comment = []
    return kept[:-1] if kept and not kept[-1] else kept


def _section(header: Path, folder: Path) -> str:
    lines = header.read_text().splitlines()
    summary = " ".join(line[3:] for line in lines[: lines.index("#pragma once")])
    declarations = "\n".join(_declarations(lines))
    if not declarations:
        return ""
    name = header.relative_to(folder)
    return f"\n## `<{name}>`\n\n{summary}\n\n```cpp fragment\n{declarations}\n```\n"


def reference() -> str:
    return INTRODUCTION + "".join(
        _section(header, ROOT / folder)
        for folder in FOLDERS
        for header in sorted((ROOT / folder).rglob("*.hpp"))
        if header.parent.name != "detail"
        and (header.name in SHARED_WITH_KERNELS or not header.name.endswith(".tg.hpp"))
    )


if __name__ == "__main__":
    print(reference(), end="")
