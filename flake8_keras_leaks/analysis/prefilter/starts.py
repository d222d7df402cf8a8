"""The functions of a linted file from which a rule could find something."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.parsing.outline import Block, BlockKind, Outline
from flake8_keras_leaks.analysis.prefilter.call_graph import CallGraph, callers, propagate
from flake8_keras_leaks.analysis.prefilter.edges import Access, EdgeFinder, Escaped, Node
from flake8_keras_leaks.knowledge import callbacks, words
from flake8_keras_leaks.knowledge.schema import REPEATS_A_FUNCTION, Meaning

REGISTERS = REPEATS_A_FUNCTION.value
IS_SUPPLIED = 1 << len(Meaning)  # A mark beside the meanings.
PASSES = ("repeated", "looped")  # The fields of Suspect that a loop's body can meet.
TRACES = (Meaning.FUNCTION | Meaning.TRACES).value

Starts = dict[str, list[int]]  # By name, the lines of the functions. Other code has no name.


class Suspect(NamedTuple):
    """What code must lead to, for a rule to find anything in it.

    Each entry is one condition, which any of the meanings in it meets.
    """

    repeated: Sequence[Meaning] | None = None  # From within one loop, trial or handler.
    looped: Sequence[Meaning] | None = None  # From within one loop.
    traced: Sequence[Meaning] | None = None  # From within one tf.function, or a method like `call`.
    managed: Sequence[Meaning] | None = None  # From within one `with` block.
    anywhere: Sequence[Meaning] = ()  # From the same entry point, or before it.

    def is_possible(self, meanings: int) -> bool:
        within = self.repeated or self.looped or self.traced or self.managed or ()
        return _meets(meanings, [*within, *self.anywhere])


def find_starts(finder: EdgeFinder, outline: Outline, suspects: Sequence[Suspect]) -> Starts:
    """Return where to start. It is empty if not even the file's top level is worth a walk."""
    graph = CallGraph(finder, outline)
    suspects = [each for each in suspects if each.is_possible(graph.all_meanings)]
    if not suspects:
        return {}
    own = list(outline.blocks())
    runs = callers(graph.runs)
    reached = propagate(graph.meanings, runs)
    # Another file reports its own loop, unless what the loop does may have come from this file.
    from_here = propagate(_supplied(finder, graph, outline, reached), runs)
    # For each block that repeats code, a bit for each suspect that it is.
    met: dict[Node, int] = {}
    for block, field, codes in _region_blocks(finder, graph, outline, reached):
        meanings = reduce(or_, (reached[code] for code in codes))
        given = -1 if block.outline is outline else from_here[codes[0]]
        for index, suspect in enumerate(suspects) if given and meanings else ():
            conditions = getattr(suspect, field)
            if conditions is not None and _meets(meanings, conditions):
                is_given = field not in PASSES or any(given & each.value for each in conditions)
                met[block] = met.get(block, 0) | is_given << index
    if not any(met.values()):
        return {}
    nested = callers({b: b.children for b in own if b.scope.kind is BlockKind.FUNCTION})
    escapes = callers(graph.escapes)
    met = propagate(met, runs, escapes, nested)
    before = callers(graph.needs), callers({b: [b.parent] for b in own if b.parent})
    around = propagate(reached, runs, escapes, nested, *before)
    top_level = 0
    for statement in outline.statements:
        top_level |= around[statement.block]
    found: Starts = {}
    for block in own:
        possible = (each for index, each in enumerate(suspects) if met[block] >> index & 1)
        if any(_meets(around[block] | top_level, each.anywhere) for each in possible):
            found.setdefault(block.name, []).append(block.line)
    return found


def _supplied(
    finder: EdgeFinder, graph: CallGraph, outline: Outline, reached: dict[Node, int]
) -> dict[Node, int]:
    """Return the ways in which other files can come to run code that this file wrote or chose."""
    supplied: dict[Node, int] = defaultdict(int)
    for block in outline.blocks():
        supplied[block] = reached[block] | IS_SUPPLIED
    indirect_calls: list[Node] = [Escaped, *graph.calls_on_unknown_objects()]
    for node in indirect_calls:
        for target in graph.runs.get(node, ()):
            if isinstance(target, Block) and finder.modules.is_named_by(
                outline, target.outline.path, target.line
            ):
                supplied[node] |= reached[target] | IS_SUPPLIED
    return supplied


def _meets(meanings: int, conditions: Sequence[Meaning]) -> bool:
    return all(meanings & condition.value for condition in conditions)


def _region_blocks(
    finder: EdgeFinder, graph: CallGraph, outline: Outline, reached: dict[Node, int]
) -> Iterator[tuple[Block, str, Sequence[Node]]]:
    """Yield each block that repeats, traces or manages code, its field, and that code."""
    for block in graph.blocks:
        if block.kind is BlockKind.LOOP:
            yield from ((block, field, [block]) for field in PASSES)
        elif block.kind is BlockKind.WITH:
            yield block, "managed", [block]
        elif block.decorators:
            yield from _given(block, reached[block.decorators], block)
        if block.kind is not BlockKind.DECORATORS or graph.escapes[block]:
            yield from _given(block, graph.meanings[block], Escaped)
    for block in outline.blocks():
        # Any call may give a library what the block names. Only the walk can tell.
        if named := _functions_named(graph, block):
            yield block, "repeated", named
        if block.kind is BlockKind.FUNCTION:
            yield from ((block, field, [block]) for field in _roles(finder, graph, block))
    if finder.modules.rerun_row(outline):
        statements = [each.block for each in outline.statements]
        yield statements[0], "repeated", statements


def _functions_named(graph: CallGraph, block: Block) -> list[Node]:
    found: list[Node] = []
    for node in graph.escapes[block]:
        found += graph.escapes.get(node, ()) if isinstance(node, Access) else [node]
    return [each for each in found if isinstance(each, Block) and each.kind is BlockKind.FUNCTION]


def _given(block: Block, call: int, function: Node) -> Iterator[tuple[Block, str, list[Node]]]:
    if call & REGISTERS:
        yield block, "repeated", [function]
    if call & TRACES:
        yield block, "traced", [function]


def _roles(finder: EdgeFinder, graph: CallGraph, function: Block) -> Iterator[str]:
    """Yield how a framework runs a function that it knows by name, class or look."""
    name, owner = function.name, function.parent and function.parent.scope
    if owner and owner.kind is BlockKind.CLASS:
        if knowledge.method_means(name, Meaning.FORWARD) and finder.is_layer(owner):
            yield "traced"
        bases = graph.library_bases(owner)
        rows = filter(None, map(knowledge.base, bases))
        if any(name in row.methods for row in rows) or any(
            callbacks.of_method(base, name) for base in bases
        ):
            yield "repeated"
        if any(name in each.per_call for each in filter(None, map(knowledge.package, bases))):
            yield "repeated"
        if name == "__call__" and finder.may_be_registered(owner):
            yield "repeated"
        name = owner.name if name == "__call__" else name
    is_configured = graph.meanings[function] & Meaning.HANDLER.value and any(
        function.name in row.names for row in finder.knowledge.own_rows
    )
    if (
        is_configured
        or finder.may_be_registered(function)
        or any(name == argument for _, argument in function.outline.signature_calls)
        or _is_known_by_convention(function, name)
    ):
        yield "repeated"


def _is_known_by_convention(function: Block, name: str) -> bool:
    """Whether its name or parameters are a framework's, and it is no test or fixture."""
    decorators = function.decorators.calls if function.decorators else ()
    if any(words.RUNS_ONCE.matches(word) for each in decorators for word in each.split(".")):
        return False
    packages = function.outline.packages
    return bool(knowledge.convention(name, function.parameters, function.words, packages))
