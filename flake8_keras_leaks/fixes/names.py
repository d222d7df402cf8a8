"""What the names in one file mean, from libcst's ScopeProvider.

A fix finds its nodes in `ast`'s tree by their spans, and so the answers are given as such nodes.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from functools import cached_property, lru_cache

import libcst as cst
from libcst import metadata
from libcst.metadata import Scope

from flake8_keras_leaks.analysis.parsing import trees
from flake8_keras_leaks.analysis.parsing.limits import MOST_NODES_IN_A_FILE
from flake8_keras_leaks.documents.ast_nodes import DEFINITIONS, IMPORTS, is_read
from flake8_keras_leaks.documents.code import Code

Start = tuple[int, int]


class UnresolvedName(Exception):
    """Something binds a name that no fix can reason about, such as `except E as name`."""


@lru_cache(maxsize=2)  # A fix looks at its own file, and at most at one other.
def names_of(code: Code) -> Names:
    """Return a file's names. Raises SyntaxError or PastLimit."""
    return Names(code)


class Names:
    def __init__(self, code: Code) -> None:
        self._code = code
        tree = trees.with_positions(f"{code.source}\n", MOST_NODES_IN_A_FILE)
        wrapper = metadata.MetadataWrapper(tree.module, unsafe_skip_copy=True)
        scopes = wrapper.resolve(metadata.ScopeProvider)
        self._globals = _scope(scopes[tree.module])
        kinds = (cst.Name, cst.BaseSmallStatement, cst.BaseCompoundStatement)
        spans = tree.spans(each for each in scopes if isinstance(each, kinds))
        self._starts = {node: (span.line, span.column) for node, span in spans.items()}
        self._scopes = {self._starts[each]: _scope(scopes[each]) for each in spans}

    def _scope_at(self, node: ast.AST) -> Scope:
        """Return the scope in which a node is evaluated."""
        around = (node, *self._code.ancestors(node))
        starts = (self._start(each) for each in around if isinstance(each, ast.Name | ast.stmt))
        return next((self._scopes[each] for each in starts if each in self._scopes), self._globals)

    def binders(self, name: str, at: ast.AST) -> list[ast.AST]:
        """Return each node that binds or deletes the variable that `name` means at a node."""
        found = sorted({self._start_of(each) for each in self._assignments(name, at)})
        if not self._binders_by_start.keys() >= set(found):
            raise UnresolvedName(name)
        return [*map(self._binders_by_start.__getitem__, found), *self._unseen.get(name, ())]

    def owner(self, name: str, at: ast.AST) -> Scope:
        """Return the scope that holds the variable which `name` means at a node."""
        return next((each.scope for each in self._assignments(name, at)), self._globals)

    def is_global(self, name: ast.Name) -> bool:
        return self.owner(name.id, name) is self._globals

    def reads(self, variable: ast.Name, within: ast.AST) -> list[ast.Name]:
        """Return the reads of the same variable within a node."""
        name, owner = variable.id, self.owner(variable.id, variable)
        namesakes = (each for each in ast.walk(within) if is_read(each) and each.id == name)
        return [each for each in namesakes if self.owner(name, each) is owner]

    def binders_within(self, statement: ast.stmt, name: str) -> list[ast.AST]:
        """Return the nodes in a statement that bind what `name` means at that statement."""
        binders = self.binders(name, statement)
        return [each for each in binders if statement in self._code.ancestors(each)]

    def free_in(self, node: ast.AST) -> set[str]:
        """Return the names in a node that mean the same variable as they do around it."""
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        around = self._code.statement_of(node)
        return {e.id for e in names if self.owner(e.id, e) is self.owner(e.id, around)}

    def qualified(self, node: ast.AST) -> str:
        """Return the full name of what is reached through an import, and else an empty string."""
        if isinstance(node, ast.Attribute):
            owner = self.qualified(node.value)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        match list(self._scope_at(node).get_qualified_names_for(node.id)):
            case [metadata.QualifiedName(name, metadata.QualifiedNameSource.IMPORT)]:
                return name
        return ""

    def _assignments(self, name: str, at: ast.AST) -> list[metadata.Assignment]:
        return [each for each in self._scope_at(at)[name] if isinstance(each, metadata.Assignment)]

    def _start_of(self, assignment: metadata.Assignment) -> Start:
        node = assignment.node
        return self._starts.get(node.name if isinstance(node, cst.Param) else node, (0, 0))

    def _start(self, node: ast.expr | ast.stmt | ast.arg) -> Start:
        span = self._code.span(node)
        return span.line, span.column

    @cached_property
    def _binders_by_start(self) -> dict[Start, ast.AST]:
        kinds = (ast.Name, ast.arg, *DEFINITIONS, *IMPORTS)
        return {self._start(each): each for each in self._code.parents if isinstance(each, kinds)}

    @cached_property
    def _unseen(self) -> dict[str, list[ast.AST]]:
        """The binders that libcst misses or puts in another scope. They count in every scope."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self._code.parents:
            match node:
                case ast.Name(name, ast.Del()) | ast.NamedExpr(ast.Name(name)):
                    found[name].append(node)
                case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                    found[name].append(node)
                case ast.MatchMapping(rest=str(name)):
                    found[name].append(node)
        return found


def _scope(scope: Scope | None) -> Scope:
    assert scope
    return scope
