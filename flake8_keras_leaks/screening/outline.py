"""A module's text, cut into the pieces that can be walked or skipped one by one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from .pieces import DEFINITION, WORD, Piece, bound_names
from .strings import replace_strings_and_comments

IMPORT = re.compile(r"import\b[ \t]*(\([^)]*|[^\n;]*)")
IMPORT_PREFIX = re.compile(r"(?:^|[;:])\s*(?:from\b\s*([\w. \t]+?)\s*)?$")
RUNS_NOTHING = re.compile(r"(?:import|from) [^;]*|if (?:\w+\.)?TYPE_CHECKING:(?:\n[ \t].*)*")
BRACKETS = bytes.maketrans(b"[{]}", b"(())")
NOT_BRACKETS = bytes(set(range(256)) - set(b"()[]{}\n"))
# Beyond so many, statements that bind the same names are one piece. Otherwise each line of a long
# `x = layer(x)` script would be linked to all the others.
MOST_REBINDINGS = 50


class Imported(NamedTuple):
    name: str
    module: str
    member: str | None  # Empty in `import a.b`, which binds `a`.


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.code = (
            replace_strings_and_comments(text, _blank).replace("\\\n", " ").replace("\f", "")
        )
        self.imports = list(self._read_imports())

    def _read_imports(self) -> Iterator[Imported]:
        for match in IMPORT.finditer(self.code):
            line_start = self.code.rfind("\n", 0, match.start()) + 1
            prefix = IMPORT_PREFIX.search(self.code[line_start : match.start()])
            for item in match[1].lstrip("(").split(",") if prefix else ():
                if prefix and (words := re.sub(r"\s*\.\s*", ".", item).split()):
                    if prefix[1]:
                        yield Imported(words[-1], "".join(prefix[1].split()), words[0])
                    elif len(words) > 1:
                        yield Imported(words[-1], words[0], None)
                    else:
                        yield Imported(words[0].partition(".")[0], words[0], "")

    @cached_property
    def imports_by_name(self) -> dict[str, list[Imported]]:
        found: dict[str, list[Imported]] = {}
        for imported in dict.fromkeys(self.imports):
            found.setdefault(imported.name, []).append(imported)
        return found

    @cached_property
    def pieces(self) -> list[Piece]:
        """Those at the top level."""
        return list(self._names_bound)

    @cached_property
    def binders(self) -> dict[str, list[Piece]]:
        found: dict[str, list[Piece]] = {}
        for piece, names in self._names_bound.items():
            for name in names:
                found.setdefault(name, []).append(piece)
        return found

    def may_bind(self, name: str) -> bool:
        return name in self.binders or name in self.imports_by_name or "*" in self.imports_by_name

    def piece_of(self, owner: str | None, name: str) -> Piece | None:
        """The one that defines a function or a method, if just one does."""
        found = self.binders.get(owner or name, [])
        if owner:
            found = [m for cls in found for m in cls.members.get(name, ()) if m.name] or found
        return found[0] if len(found) == 1 else None

    @cached_property
    def _names_bound(self) -> dict[Piece, Collection[str]]:
        found: dict[Piece, Collection[str]] = {}
        statements: dict[frozenset[str], list[str]] = defaultdict(list)
        for code in _statements(_logical_lines(self.code), ""):
            if definition := DEFINITION.match(code):
                is_class, name = definition[1] == "class", definition[2]
                piece = self._class(code, definition) if is_class else Piece(self, code, name)
                found[piece] = [name]
            elif not RUNS_NOTHING.fullmatch(code):
                statements[frozenset(bound_names(code))].append(code)
        for names, codes in statements.items():
            for code in ["\n".join(codes)] if names and len(codes) > MOST_REBINDINGS else codes:
                found[Piece(self, code)] = names
        return found

    def _class(self, code: str, definition: re.Match[str]) -> Piece:
        rest_of_header, _, body = code[definition.end() :].partition("\n")
        cls = Piece(self, definition[0] + rest_of_header, definition[2])
        cls.is_class = True
        for member in _statements(body, body[: len(body) - len(body.lstrip())]):
            if method := DEFINITION.match(member.lstrip()):
                cls.methods.append(Piece(self, member.lstrip(), method[2], cls))
            else:
                cls.code += f"\n{member}"
        return cls


def words_in(text: str) -> set[str]:
    """The names and keywords in a piece of source."""
    return set(WORD.findall(replace_strings_and_comments(text, _blank)))


def _blank(match: re.Match[str]) -> str:
    """Keeps only what an f-string may interpolate."""
    text = match[0]
    if text[0] == "#":
        return ""
    start = match.start()
    before = match.string[start - 2 : start] if start > 1 else match.string[:start]
    if "{" in text and "f" in before.lower():
        fields = text[text.index("{") : text.rfind("}")]
        return f" ({re.sub(r'[^A-Za-z0-9_.]+', ' ', fields)})"
    return " ()" if before[-1:].isalpha() else "()"  # A prefix must not look like a call.


def lines_with_depth_changes(code: str) -> list[tuple[str, int]]:
    """With how many more brackets each line opens than it closes."""
    brackets = code.encode(errors="replace").translate(BRACKETS, NOT_BRACKETS).replace(b"()", b"")
    changes = [2 * each.count(b"(") - len(each) if each else 0 for each in brackets.split(b"\n")]
    return list(zip(code.split("\n"), changes, strict=True))


def _logical_lines(code: str) -> str:
    lines, depth = [], 0
    for line, change in lines_with_depth_changes(code):
        if line and not line.isspace():
            lines.append(line if depth > 0 else f"\n{line}")
            depth += change
    return "".join(lines)[1:]


def _statements(code: str, indent: str) -> Iterator[str]:
    decorators = ""
    for statement in re.split(rf"\n(?={indent}(?!(?:else|elif|except|finally)\b)\S)", code):
        if statement.startswith("@", len(indent)):
            decorators += f"{statement}\n"
        else:
            yield decorators + statement
            decorators = ""
