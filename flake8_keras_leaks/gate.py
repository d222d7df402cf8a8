"""Decides from text alone, before any parsing, which code can lead to Keras.

It may say yes wrongly, which costs time. It must not say no wrongly.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from .sources import KERAS_PACKAGES, Sources, is_file

STRINGS_AND_COMMENTS = re.compile(
    r"""\#.*|\"\"\"(?:[^"\\]+|\\.|"(?!""))*(?:\"\"\"|\Z)|'''(?:[^'\\]+|\\.|'(?!''))*(?:'''|\Z)"""
    r"""|"(?:[^"\\\n]+|\\.)*"?|'(?:[^'\\\n]+|\\.)*'?""".replace("\\\\.", "\\\\[\\s\\S]?")
)
IMPORT = re.compile(r"import\b[ \t]*(\([^)]*|[^\n;]*)")
IMPORT_PREFIX = re.compile(r"(?:^|[;:])\s*(?:from\b\s*([\w. \t]+?)\s*)?$")
TOP_LEVEL_LINE = re.compile(r"\n(?=[^\s)\]}])(?!(?:else|elif|except|finally)\b)")
DEFINITION = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)")
WORD = re.compile(r"[^\W\d]\w*")

Node = TypeVar("Node", bound=Hashable)


class Imported(NamedTuple):
    name: str
    module: str
    member: str | None


class Outline:
    """A module's imports, and the words that each of its top-level names depends on."""

    def __init__(self, text: str) -> None:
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
                    else:
                        yield Imported(words[-1].partition(".")[0], words[0], None)

    @cached_property
    def words(self) -> dict[str, set[str]]:
        """By top-level name. The key "" has the words of the whole module."""
        words: dict[str, set[str]] = {"": set()}
        decorators: set[str] = set()
        for statement in TOP_LEVEL_LINE.split(self.code):
            if statement.startswith(("import ", "from ")) and ";" not in statement:
                continue
            used = decorators.union(WORD.findall(statement))
            words[""] |= used
            decorators = used if statement.startswith("@") else set()
            if definition := DEFINITION.match(statement):
                bound = [definition[1]]
            elif assignment := re.match(r"([\w, ]+)(:[^=\n]+)?=[^=]*$", statement):
                bound = WORD.findall(assignment[1])
            else:
                bound = [] if decorators else list(used)
            for name in bound:
                words[name] = words[name] | used if name in words else used
        return words


def words_in(text: str) -> set[str]:
    """The names and keywords in a piece of code."""
    return set(WORD.findall(STRINGS_AND_COMMENTS.sub(_blank, text)))


def _blank(match: re.Match[str]) -> str:
    """Keeps only what an f-string may interpolate."""
    text = match[0]
    if text.startswith("#"):
        return ""
    if "{" in text and "f" in match.string[max(match.start() - 2, 0) : match.start()].lower():
        return f"({' '.join(WORD.findall(text))})"
    return "()"


class Reachability(Generic[Node]):
    """Whether a goal can be reached in a graph that is discovered on the way."""

    def __init__(self, successors: Callable[[Node], Iterable[Node | None]]) -> None:
        self._successors = successors  # Yields None for the goal.
        self._known: dict[Node, bool] = {}

    def holds_for(self, start: Node) -> bool:
        if start in self._known:
            return self._known[start]
        came_from: dict[Node, Node | None] = {start: None}
        queue = [start]
        for node in queue:
            for successor in self._successors(node):
                if successor is None or self._known.get(successor):
                    step: Node | None = node
                    while step is not None:
                        self._known[step], step = True, came_from[step]
                    return True
                if successor not in came_from and successor not in self._known:
                    came_from[successor] = node
                    queue.append(successor)
        self._known.update(dict.fromkeys(queue, False))
        return False


class Gate:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._outlines: dict[str, Outline] = {}
        self._modules = Reachability(self._imported_modules)
        self._names = Reachability(self._names_used)

    def admits(self, path: str, text: str, builders: Sequence[str]) -> bool:
        """Whether a file that is being linted, with this text, uses Keras or a named builder."""
        if builders:
            own_names = [name.rpartition(".")[2] for name in builders]
            if any(name in code for code in self.code_around(path, text) for name in own_names):
                return True
        if "import" not in text:
            return False
        outline = self._linted_outline(path, text)
        modules = self._modules_of(path, outline)
        if not any(module is None or self._modules.holds_for(module) for module in modules):
            return False
        names = self._names_of(path, outline, outline.words[""])
        return any(name is None or self._names.holds_for(name) for name in names)

    def leads_to_keras(self, module: str, name: str) -> bool:
        return self._modules.holds_for(module) and self._names.holds_for((module, name))

    def imported_files(self, path: str, outline: Outline | None = None) -> list[str]:
        """The project's files that `path` imports, directly or not."""
        found = {path: None}
        queue = [path]
        for importer in queue:
            own = outline if outline and importer == path else self._outline(importer)
            for module in self._modules_of(importer, own):
                if module and module not in found:
                    found[module] = None
                    queue.append(module)
        return list(filter(is_file, queue[1:]))

    def code_around(self, path: str, text: str) -> list[str]:
        """A linted file's code and that of the files it imports, without strings and comments."""
        outline = self._linted_outline(path, text)
        imported = self.imported_files(path, outline)
        return [outline.code, *(self._outline(module).code for module in imported)]

    def _linted_outline(self, path: str, text: str) -> Outline:
        return self._outline(path) if self._sources.text(path) == text else Outline(text)

    def _outline(self, module: str) -> Outline:
        if module not in self._outlines:
            self._outlines[module] = Outline(self._sources.text(module) or "")
        return self._outlines[module]

    def _imported_modules(self, module: str) -> Iterator[str | None]:
        return self._modules_of(module, self._outline(module))

    def _modules_of(self, path: str, outline: Outline) -> Iterator[str | None]:
        for _, name, member in outline.imports:
            if _is_keras(name):
                yield None
            names = [name]
            if member:
                names.append(name + member if name.endswith(".") else f"{name}.{member}")
            elif "." in name:
                names.append(name.partition(".")[0])
            yield from filter(None, (self._sources.find(name, path) for name in names))

    def _names_used(self, node: tuple[str, str]) -> Iterator[tuple[str, str] | None]:
        module, name = node
        outline = self._outline(module)
        words = outline.words.get(name, set())
        yield from ((module, word) for word in words if word in outline.words)
        yield from self._names_of(module, outline, words | {name}, exported=name)

    def _names_of(
        self, path: str, outline: Outline, words: set[str], exported: str | None = None
    ) -> Iterator[tuple[str, str] | None]:
        """What `words` can mean in other modules. None stands for Keras itself."""
        for name, source, member in outline.imports:
            if name not in words and member != "*":
                continue
            if _is_keras(source):
                yield None
            elif module := self._sources.find(source, path):
                if member and member != "*":
                    yield module, member
                    module = self._sources.submodule(module, member)
                elif not member and (top := self._sources.find(name, path)):
                    yield from self._members(top, words)
                if module:
                    yield from self._members(module, words)
                    if name == exported:  # The importer may take anything from it.
                        yield module, ""

    def _members(self, module: str, words: set[str]) -> Iterator[tuple[str, str]]:
        if self._modules.holds_for(module):
            outline = self._outline(module)
            imported = {item.name for item in outline.imports}
            for word in words:
                if word in outline.words or word in imported or "*" in imported:
                    yield module, word


def _is_keras(module: str) -> bool:
    return module.partition(".")[0] in KERAS_PACKAGES
