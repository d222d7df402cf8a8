"""A module's text, cut into the pieces that can be walked or skipped one by one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

STRINGS_AND_COMMENTS = re.compile(
    r"""\#.*|\"\"\"(?:[^"\\]+|\\.|"(?!""))*(?:\"\"\"|\Z)|'''(?:[^'\\]+|\\.|'(?!''))*(?:'''|\Z)"""
    r"""|"(?:[^"\\\n]+|\\.)*"?|'(?:[^'\\\n]+|\\.)*'?""".replace("\\\\.", "\\\\[\\s\\S]?")
)
IMPORT = re.compile(r"import\b[ \t]*(\([^)]*|[^\n;]*)")
IMPORT_PREFIX = re.compile(r"(?:^|[;:])\s*(?:from\b\s*([\w. \t]+?)\s*)?$")
WORD = re.compile(r"[^\W\d]\w*")
BRACKETS = bytes.maketrans(b"[{]}", b"(())")
NOT_BRACKETS = bytes(set(range(256)) - set(b"()[]{}\n"))

# The patterns below read code in which each logical line is one line, and none is blank.
DEFINITION = re.compile(r"(?:@.*\n\s*)*(?:async\s+)?(def|class)\s+(\w+)")
BINDING = re.compile(
    r"\bimport\b.*|\b(?:def|class|as)\s+(\w+)|\bfor\b([\w, ()]+?)\bin\b"
    r"|^[ \t]*(?!(?:if|elif|while|assert|return)\b)(\(?[\w, *]+\)?) *(?::[^=\n]+)?=(?!=)",
    re.M,
)
LOOP_WORD = re.compile(r"(?:for(?<!\wfor)|while(?<!\wwhile)|map(?<![.\w]map))\b")
LOOP_OR_LINE = re.compile(r"([ \t]*)(?:async\s+)?(?:for|while)\b.*(?:\n\1[ \t].*)*|.*")
WITH = re.compile(r"^([ \t]*)with\b.*(?:\n\1[ \t].*)*", re.M)
STORE = re.compile(r"\.(\w+)\b[ \t]*(?::[^=\n]+)?=(?!=)(.*)")
FIELD = re.compile(r"\n[ \t]+(\w+)[ \t]*[:=](.*)")
HELPER = re.compile(r"\s*def (\w+)\(")
CLOSURE = re.compile(r"\n([ \t]+)(?:async\s+)?(?:def|class)\b.*(?:\n\1[ \t].*)*|lambda\b.*")


class Imported(NamedTuple):
    name: str
    module: str
    member: str | None  # Empty in `import a.b`, which binds `a`.


class Piece:
    """A function, a method, a class without its methods, a statement, or a part of one of these."""

    def __init__(self, outline: Outline, code: str, name: str = "", owner: Piece | None = None):
        self.outline = outline
        self.code = code
        self.name = name  # Of a function, a method or a class.
        self.owner = owner  # A method's class.
        self.is_class = False
        self.methods: list[Piece] = []
        self.whole = self

    def has_local(self, name: str) -> bool:
        """Of a function."""
        calls = self.code.count(f"{name}(") + self.code.count(f"{name}.")
        if self.code.count(name) == calls and f"def {name}(" not in self.code:
            return False  # As for most of a module's names.
        header = DEFINITION.match(self.code)
        if not header or header[1] == "class" or "global " in self.code:
            return False
        signature = re.sub(r"[:=][^,]*", ",", self.bases.code)  # Less defaults and annotations.
        lines = [line for line in self.code[header.end() :].split("\n") if name in line]
        if any("import " in line for line in lines):  # The outline has these with the module's.
            return False
        parameters = re.findall(r"[(,*]\s*(\w+)(?=\s*[,)])", signature)
        return name in parameters or name in _bound_names("\n".join(lines))

    @cached_property
    def decorators(self) -> Piece | None:
        match = re.match(r"(?:\s*@.*\n)+", self.code)
        return match and Piece(self.outline, match[0])

    @cached_property
    def decorator_names(self) -> Piece | None:
        """The decorators without their arguments."""
        return self.decorators and Piece(self.outline, re.sub(r"\(.*", "", self.decorators.code))

    @cached_property
    def loops(self) -> list[Piece]:
        """The outermost, and the lines that have a comprehension or a `map`."""
        found, end = [], 0
        while word := LOOP_WORD.search(self.code, end):
            loop = LOOP_OR_LINE.match(self.code, self.code.rfind("\n", 0, word.start()) + 1)
            assert loop
            found.append(self._part(loop[0]))
            end = loop.end()
        return found

    @cached_property
    def closures(self) -> list[Piece]:
        header = DEFINITION.match(self.code)
        return self._parts(CLOSURE, header.end() if header else 0)

    @cached_property
    def helpers(self) -> dict[str, Piece]:
        """The closures that are only ever called by their names, and so stay in this piece."""
        if self.code.count("def ") < 2 or "@" in self.code.partition("def ")[2]:
            return {}
        names = {match[1]: each for each in self.closures if (match := HELPER.match(each.code))}
        return {
            name: closure
            for name, closure in names.items()
            if self.code.count(name) == self.code.count(f"{name}(")
            and self.code.count(f"def {name}(") == 1
        }

    @cached_property
    def with_blocks(self) -> list[Piece]:
        return self._parts(WITH, 0)

    @cached_property
    def stores(self) -> list[tuple[str, Piece]]:
        """Each attribute that it sets, with the value."""
        return [(name, self._part(value)) for name, value in STORE.findall(self.code)]

    @cached_property
    def stored_names(self) -> list[str]:
        fields = FIELD.findall(self.code) if self.is_class else []
        return [name for name, _ in STORE.findall(self.code) + fields]

    @cached_property
    def members(self) -> dict[str, list[Piece]]:
        """A class's methods, and the values of its fields."""
        found: dict[str, list[Piece]] = {}
        for name, value in FIELD.findall(self.code):
            found.setdefault(name, []).append(self._part(value))
        for method in self.methods:
            found.setdefault(method.name, []).append(method)
        return found

    @cached_property
    def bases(self) -> Piece:
        """Or parameters."""
        header = DEFINITION.match(self.code)
        return self._part(self.code[header.end() :].partition("\n")[0] if header else "")

    def _parts(self, pattern: re.Pattern[str], start: int) -> list[Piece]:
        return [self._part(match[0]) for match in pattern.finditer(self.code, start)]

    def _part(self, code: str) -> Piece:
        part = Piece(self.outline, code, owner=self.owner)
        part.whole = self.whole
        return part


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.code = STRINGS_AND_COMMENTS.sub(_blank, text).replace("\\\n", " ").replace("\f", "")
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
        pieces = []
        for code in _statements(_logical_lines(self.code), ""):
            definition = DEFINITION.match(code)
            if definition and definition[1] == "class":
                pieces.append(self._class(code, definition))
            elif definition or not re.fullmatch(r"(?:import|from) [^;]*", code):
                pieces.append(Piece(self, code, definition[2] if definition else ""))
        return pieces

    @cached_property
    def binders(self) -> dict[str, list[Piece]]:
        found: dict[str, list[Piece]] = {}
        for piece in self.pieces:
            for name in {piece.name} if piece.name else _bound_names(piece.code):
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
    return set(WORD.findall(STRINGS_AND_COMMENTS.sub(_blank, text)))


def _bound_names(code: str) -> set[str]:
    return set(WORD.findall(" ".join(map(" ".join, BINDING.findall(code)))))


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


def _logical_lines(code: str) -> str:
    lines, depth = [], 0
    brackets = code.encode(errors="replace").translate(BRACKETS, NOT_BRACKETS).replace(b"()", b"")
    for line, unpaired in zip(code.split("\n"), brackets.split(b"\n"), strict=True):
        if line and not line.isspace():
            lines.append(line if depth > 0 else f"\n{line}")
            if unpaired:
                depth += 2 * unpaired.count(b"(") - len(unpaired)
    return "".join(lines)[1:]


def _statements(code: str, indent: str) -> Iterator[str]:
    decorators = ""
    for statement in re.split(rf"\n(?={indent}(?!(?:else|elif|except|finally)\b)\S)", code):
        if statement.startswith("@", len(indent)):
            decorators += f"{statement}\n"
        else:
            yield decorators + statement
            decorators = ""
