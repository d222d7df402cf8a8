"""What a rule gives back for each defect that it finds."""

from __future__ import annotations

from dataclasses import dataclass

from flake8_keras_leaks.analysis.interpreter.timeline import Event, Region
from flake8_keras_leaks.analysis.interpreter.values import Function
from flake8_keras_leaks.findings import Remedy


@dataclass(frozen=True)
class Report:
    event: Event
    region: Region
    # It is the problem, "; " and one cure.
    # `{when}` becomes "on every pass of ...", and `{loop}` "this loop".
    text: str
    family: str = ""  # A loop or a callback gets one finding from a family of rules.
    remedies: tuple[Remedy, ...] = ()  # Best first.
    argument: tuple[int | str, str, Function] | None = None  # To wrap; its parameter; of what.
    on_header: bool = False
    needs_caller: bool = False  # A loop in another file is at fault only as it is called here.
    help: str = ""  # Other cures and conditions, in whole sentences.


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def otherwise(*cures: str) -> str:
    """Return a sentence for a report's help that offers these cures, less any that is empty."""
    given = list(filter(None, cures))
    return f"Or {', or '.join(given)}." if given else ""
