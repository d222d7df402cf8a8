"""What a whole run has shown, as an exit status and as a closing sentence."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.judging.trend import FLAT, GROWS


class Status(IntEnum):
    FLAT = 0
    GROWS = 1
    FAILED = 2
    UNPROVED = 3


def conclusion(results: Sequence[Measurement]) -> tuple[Status, str]:
    if any(each.verdict == GROWS for each in results):
        return Status.GROWS, ""
    if any(each.is_unexplained for each in results):
        return Status.UNPROVED, "A rise is unexplained, so the program is not shown to be flat."
    passes = [each.passes for each in results if each.verdict == FLAT]
    if not passes:
        return (
            Status.UNPROVED,
            "Nothing had the steady passes of a verdict, so this proves nothing.",
        )
    span = f"{min(passes):,}" + (f" to {max(passes):,}" if max(passes) > min(passes) else "")
    subject = "1 loop or handler" if len(passes) == 1 else f"{len(passes)} loops and handlers"
    over = f", over {span} passes" if min(passes) else ""
    return Status.FLAT, f"Nothing grows in the {subject} that could be judged{over}."
