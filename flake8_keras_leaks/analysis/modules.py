"""The outlines of a project's files, each made when it is first needed."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, reduce
from operator import or_

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.parsing.limits import PastLimit
from flake8_keras_leaks.analysis.parsing.outline import Block, BlockKind, Outline
from flake8_keras_leaks.knowledge.schema import Meaning, Row
from flake8_keras_leaks.project.neighbours import Neighbours
from flake8_keras_leaks.project.reads import Recording, questions_in
from flake8_keras_leaks.project.sources import Sources, is_file

# A language server makes a new Modules at each key press, and few files change between two.
_LATEST: dict[str, Outline] = {}


def outline_of(path: str, text: str) -> Outline:
    """Return the outline of a text. Raises SyntaxError or PastLimit."""
    if path not in _LATEST or _LATEST[path].text != text:
        _LATEST[path] = Outline(path, text)
    return _LATEST[path]


def characters_outlined() -> int:
    return sum(len(each.text) for each in _LATEST.values())


def forget_outlines() -> None:
    _LATEST.clear()


class Modules:
    def __init__(self, sources: Sources, neighbours: Neighbours | None = None) -> None:
        self.sources = sources
        self.neighbours = neighbours or Neighbours(sources)
        self.past_limit: dict[str, str] = {}  # For each file that is too large, the limit.
        self.outline = sources.reads.cache(self._outline)
        self.library_names = cache(_library_names)
        self._mentions = cache(_mentions)
        self._names_used_by = sources.reads.cache(self._find_names_used_by)
        self._imported_by = sources.reads.cache(self._find_imported_by)

    def _outline(self, path: str) -> Outline | None:
        """Return a file's outline, or None for a folder or a file that is not readable Python."""
        text = self.sources.text(path) if is_file(path) else None
        try:
            return None if text is None else outline_of(path, text)
        except PastLimit as limit:
            self.past_limit[path] = str(limit)
        except SyntaxError:
            pass
        return None

    def with_imports(self, outline: Outline) -> list[Outline]:
        """Return a file, and the project's files that it imports, directly or not."""
        found, queue = {outline.path}, [outline]
        for importer in queue:
            for path in self._imported_by(importer):
                if path not in found and (imported := self.outline(path)):
                    queue.append(imported)
                found.add(path)
        return queue

    def _find_imported_by(self, importer: Outline) -> list[str]:
        found: list[str] = []
        for _, module, member in importer.imports:
            found += self.sources.imported(module, member, importer.path)
        # These are found in the text, so a comment could have named them.
        if (paths := self.sources.imported_by_name(importer.path)) and any(
            "import_module" in each.block.words for each in importer.statements
        ):
            found += paths
        return list(dict.fromkeys(found))

    def rerun_row(self, outline: Outline) -> Row | None:
        """Return the row of the package that reruns a file, if it imports one, even by a star."""
        if outline.path.endswith(".ipynb"):
            return None  # A kernel runs it, whatever it imports.
        stars = (each.module for each in outline.imports if each.name == "*")
        paths = filter(None, (self.sources.find(module, outline.path) for module in stars))
        outlines = [outline, *filter(None, map(self.outline, paths))]
        return knowledge.rerun_row(name for each in outlines for name in each.packages)

    def has_a_file_past_the_limit(self, read: Recording) -> bool:
        questions = questions_in(read) if self.past_limit else []
        return any(each[-1] in self.past_limit for each in questions)

    def is_named_by(self, outline: Outline, path: str, line: int) -> bool:
        """Whether a file names the top-level statement at a line, or a table or factory with it.

        Only such code counts as chosen by that file, when it is handed on to another file's loop.
        """
        other = self.outline(path) if path != outline.path else None
        return not other or not self._names_used_by(outline).isdisjoint(other.names_bound_at(line))

    def _find_names_used_by(self, outline: Outline) -> set[str]:
        own = [e for e in outline.imports if self.sources.imported(*e[1:], outline.path)]
        # Keras's `Dense` does not name a class of the project's that is called the same.
        foreign = {each.name for each in outline.imports if knowledge.package(each.module)}
        foreign -= {each.name for each in own}
        dotted = (each.replace("()", "").split(".") for each in outline.spellings)
        spelled = {word for words in dotted if words[0] not in foreign for word in words}
        spelled.update(e.member for e in outline.imports if e.member and e.name not in foreign)
        found = set(spelled)
        for imported in filter(None, map(self.outline, self._imported_by(outline))):
            for statement in imported.statements:
                if not spelled.isdisjoint(statement.names):
                    found |= _names_offered(statement.block)
        return found

    def mentioned(self, outlines: Iterable[Outline]) -> Meaning:
        """Return what the names that these files use say about the program."""
        return reduce(or_, map(self._mentions, outlines))


def _names_offered(statement: Block) -> set[str]:
    """Return the bases of a class, or all that any other statement uses."""
    classes = [each for each in statement.children if each.kind is BlockKind.CLASS]
    bases = {base.rpartition(".")[2] for each in classes for base in each.bases}
    return bases if classes else statement.words


def _library_names(outline: Outline) -> set[str]:
    """Return what a file imports, and what it takes from TensorFlow or Transformers by a dot."""
    names = {f"{module}.{member}" for _, module, member in outline.imports}
    if {"tensorflow", "transformers"} & outline.packages:
        dotted = outline.spellings
        names.update(e for e in dotted if e.startswith(("tf.", "tensorflow.", "transformers.")))
    return names


def _mentions(outline: Outline) -> Meaning:
    """Return what a file's names say. The `Session` of `requests` is not TensorFlow's."""
    unrelated = {each.name for each in outline.imports if knowledge.is_unrelated(each.module)}
    spellings = outline.spellings
    related = {each for each in spellings if each.partition(".")[0] not in unrelated}
    return knowledge.mentioned(spellings, related)
