"""Which site the statements of a pass belong to.

Much of what `model = build()` leaks is allocated later, by `model.fit()`. So a statement belongs
to the site whose values it uses, if that is only one.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping

from flake8_keras_leaks.measure.child.instrument import FUNCTIONS, in_order
from flake8_keras_leaks.measure.confirm.sites import FindingSite, NodeInFile

SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete, ast.Expr, ast.Return)


def owners_of_sites(sites: Mapping[int, FindingSite]) -> dict[int, int]:
    """Return the owner of each site.

    Sites that share a statement or a variable free each other's objects, so they get one owner.
    """
    owners = {index: index for index in sites}
    first_with: dict[object, int] = {}
    for index, site in sites.items():
        for key in (site.flagged.statement, *_stored(site.flagged.statement)):
            ours, theirs = owners[index], owners[first_with.setdefault(key, index)]
            owners = {each: theirs if owner == ours else owner for each, owner in owners.items()}
    return owners


def owners_of_statements(
    region: NodeInFile, sites: Mapping[int, FindingSite], owners: Mapping[int, int]
) -> dict[ast.stmt, int]:
    """Return the owner of each unflagged statement in `region` that uses one owner's values."""
    sources: defaultdict[str, set[int]] = defaultdict(set)
    for index, site in sites.items():
        for name in _stored(site.flagged.statement) or _receiver(site.flagged):
            sources[name].add(owners[index])
    flagged = {site.flagged.statement for site in sites.values()}
    found = {}
    for statement in _own_statements(region.node):
        if statement in flagged:
            continue
        names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        used = {owner for name in names for owner in sources[name]}
        for name in _stored(statement):
            sources[name] |= used
        if len(used) == 1:
            found[statement] = used.pop()
    return found


def _own_statements(region: ast.AST) -> Iterator[ast.stmt]:
    """Return the simple statements of a region, without those of its inner functions.

    Inner functions may run anywhere, and TensorFlow may convert them.
    """
    inner = {
        node
        for function in in_order(region)
        if isinstance(function, FUNCTIONS) and function is not region
        for node in ast.walk(function)
    }
    return (node for node in in_order(region) if isinstance(node, SIMPLE) and node not in inner)


def _stored(statement: ast.stmt) -> list[str]:
    if isinstance(statement, FUNCTIONS):
        return [statement.name]
    if not isinstance(statement, SIMPLE):
        return []
    nodes = ast.walk(statement)
    return [_root(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]


def _receiver(flagged: NodeInFile) -> list[str]:
    """Return the variable whose method the flagged code calls, as a list of one or none.

    That is `model` of `model.compile()`, but not `tf` of `tf.py_function()`.
    """
    call = flagged.node
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return []
    aliases = (node for node in ast.walk(flagged.code.tree) if isinstance(node, ast.alias))
    imported = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    return list({_root(call.func)} - imported)


def _root(node: ast.AST) -> str:
    return next((each.id for each in in_order(node) if isinstance(each, ast.Name)), "")
