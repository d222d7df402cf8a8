"""Uses of attributes, and which methods each could mean."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .pieces import Piece

# Of a method with no decorator. A group matches if it takes no argument, or if it needs one.
PARAMETERS = re.compile(
    r"def\s+\w+\s*\(\s*\w+[\s,]*(?:(?P<none>\))|(?P<needed>\w+\s*(?::[^=]*?)?[,)](?![^\[]*\])))?"
)

# How an attribute is used. These are bits.
DATA = 1  # Indexed, or has an attribute taken. Of methods, only a property can be.
PASSED = 2
CALLED_BARE = 4
CALLED_WITH_ARGUMENTS = 8
CALLED_UNBOUND = 16  # On a class, with the object as an argument.
CALLED = CALLED_BARE | CALLED_WITH_ARGUMENTS | CALLED_UNBOUND


@dataclass(slots=True, eq=False)
class Access:
    """`Meanings` makes one of each, so that they hash quickly."""

    name: str
    use: int
    receiver: Piece | None  # The object's class or one of its bases, if that is known.


Node = Piece | Access


def possible_uses(method: Piece) -> int:
    parameters = PARAMETERS.match(method.code)
    if not parameters:
        return DATA | PASSED | CALLED
    bare = 0 if parameters["needed"] else CALLED_BARE
    return PASSED | CALLED_UNBOUND | bare | (0 if parameters["none"] else CALLED_WITH_ARGUMENTS)
