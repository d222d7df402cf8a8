"""Uses of attributes, and which methods each could mean."""

from __future__ import annotations

import re
from typing import NamedTuple

from .outline import Piece

# Of a method with no decorator: whether anything follows `self`, and whether that is required.
PARAMETERS = re.compile(r"def\s+\w+\s*\(\s*\w+[\s,]*(?:(\))|(\w+\s*(?::[^=]*?)?[,)](?![^\[]*\])))?")

# How an attribute is used.
DATA = 1  # Indexed, or has an attribute taken. Only a property can be.
PASSED = 2
CALLED_BARE = 4
CALLED_WITH_ARGUMENTS = 8
CALLED = CALLED_BARE | CALLED_WITH_ARGUMENTS


class Access(NamedTuple):
    name: str
    use: int
    receiver: Piece | None  # The object's class or one of its bases, if that is known.


def possible_uses(method: Piece) -> int:
    parameters = PARAMETERS.match(method.code)
    if not parameters:
        return DATA | PASSED | CALLED
    takes_none, needs_one = parameters.groups()
    return PASSED | (CALLED_BARE if takes_none else CALLED_WITH_ARGUMENTS if needs_one else CALLED)
