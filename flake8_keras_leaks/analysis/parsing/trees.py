"""libcst's tree of some text, and the positions of its nodes in that text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import libcst as cst
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from flake8_keras_leaks.analysis.parsing.editing import kept_between_edits
from flake8_keras_leaks.analysis.parsing.limits import MOST_NODES, is_fit_to_parse
from flake8_keras_leaks.analysis.parsing.respelling import Respelling
from flake8_keras_leaks.findings import Span


class Tree(NamedTuple):
    module: cst.Module
    respelling: Respelling | None = None  # If it is not of the text as that was written.

    def spans(self, nodes: Iterable[cst.CSTNode]) -> dict[cst.CSTNode, Span]:
        """Return where these nodes are in the text, less any that is not in the tree.

        The tree must come from `with_positions`.
        """
        spans = dict(_positions(self.module, nodes))
        if respelling := self.respelling:
            return {node: respelling.original_span(span) for node, span in spans.items()}
        return spans


@kept_between_edits  # An edit moves most pieces, and changes one.
def parse(source: str, most_nodes: int = MOST_NODES) -> Tree:
    """Return libcst's tree of a text. Raises SyntaxError or PastLimit."""
    if is_fit_to_parse(source, most_nodes):
        with suppress(cst.ParserSyntaxError, cst.CSTValidationError):
            return Tree(cst.parse_module(source))
    return _respelled(source)


def with_positions(source: str, most_nodes: int = MOST_NODES) -> Tree:
    """Parse a text so that positions are exact. libcst counts them in its own output."""
    tree = parse(source, most_nodes)
    return tree if tree.respelling or tree.module.code == source else _respelled(source)


def _respelled(source: str) -> Tree:
    respelling = Respelling(source)
    try:
        return Tree(cst.parse_module(respelling.source), respelling)
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        raise SyntaxError(str(error)) from error


class _Wrapper(MetadataWrapper):
    def visit_batched(self, visitors: Any, *arguments: Any, **options: Any) -> Any:
        """After it has the positions, libcst would visit each node again with no visitor."""
        return super().visit_batched(visitors, *arguments, **options) if visitors else self.module


def _positions(
    module: cst.Module, nodes: Iterable[cst.CSTNode]
) -> Iterator[tuple[cst.CSTNode, Span]]:
    """Yield each node with its span.

    As in `ast`, a generator has its parentheses and a block its last `;`.
    """
    wrapper = _Wrapper(module, unsafe_skip_copy=True)
    positions = wrapper.resolve(PositionProvider)
    after_semicolon = {
        positions[each].end: positions[semicolon].end
        for each in positions
        if isinstance(semicolon := getattr(each, "semicolon", None), cst.Semicolon)
    }
    for node in filter(positions.__contains__, nodes):
        start, end = positions[node].start, positions[node].end
        if isinstance(node, cst.BaseCompoundStatement):
            end = after_semicolon.get(end, end)
        elif isinstance(node, cst.GeneratorExp) and node.lpar:
            start, end = positions[node.lpar[-1]].start, positions[node.rpar[0]].end
        elif isinstance(node, cst.GeneratorExp):  # It shares them with the call that takes it.
            parents = wrapper.resolve(ParentNodeProvider)
            call = cst.ensure_type(parents[parents[node]], cst.Call)
            inside, end = positions[call.whitespace_before_args].start, positions[call].end
            start = replace(inside, column=inside.column - 1)
        yield node, Span(start.line, start.column, end.line, end.column)
