"""Says what the code was taken to run on, how that is known, and what rests on this machine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from flake8_keras_leaks.knowledge.costs import runs_of_releases
from flake8_keras_leaks.knowledge.targets import (
    FIRST_WITH_KERAS_3,
    Backend,
    Keras,
    Origin,
    Target,
    Version,
)
from flake8_keras_leaks.workspace.display import counted, shown_path, shown_place
from flake8_keras_leaks.workspace.machines import Difference, DifferenceKind

NAMES = {Backend.JAX: "Keras on JAX", Backend.TORCH: "Keras on PyTorch"}
UNKNOWN = "The TensorFlow version is unknown{where}, so the advice holds for every version."
NOT_DECLARED = "CI will differ: the installed TensorFlow, which the project does not declare,"
HEADINGS = {
    DifferenceKind.HIDDEN: "an unknown TensorFlow version hides {}:",
    DifferenceKind.ONLY_HERE: NOT_DECLARED + " accounts for {}:",
    DifferenceKind.NOT_HERE: NOT_DECLARED + " rules out {}:",
}
WAY_OUT = "Record the version with `keras-leaks init`, pin it, or pass --tensorflow."
MOST_PLACES = 20


def warnings(targets: Iterable[Target], differences: Sequence[Difference]) -> Iterator[str]:
    for version, origin in dict.fromkeys((each.version, each.origin) for each in targets):
        if version and origin.path and origin.ruled_out_by:
            yield (
                f"Warning: {shown_path(origin.path)} says TensorFlow {version[0]}.{version[1]}, "
                f"which {shown_path(origin.ruled_out_by)} rules out."
            )
    for kind, heading in HEADINGS.items():
        if own := [each for each in differences if each.kind is kind]:
            yield f"Warning: {heading.format(counted(len(own), 'finding'))}"
            for each in own[:MOST_PLACES]:
                where = (
                    f" on TensorFlow {_releases(each.versions)}"
                    if kind is DifferenceKind.HIDDEN
                    else ""
                )
                yield f"  {shown_place(each.location)} ({each.code}{where})"
            if own[MOST_PLACES:]:
                yield f"  and {len(own) - MOST_PLACES:,} more"
    if differences:
        yield WAY_OUT


def _releases(versions: Sequence[Version]) -> str:
    """Return such as "2.14 to 2.21", given one release from each run of them."""

    def is_included(run: tuple[Version, Version | None]) -> bool:
        return any(run[0] <= each <= (run[1] or each) for each in versions)

    parts = []
    for runs in (list(g) for is_in, g in groupby(runs_of_releases(), is_included) if is_in):
        first, last = min(each for each in versions if each >= runs[0][0]), runs[-1][1]
        end = "" if last == first else " to {}.{}".format(*last) if last else " and later"
        parts.append("{}.{}".format(*first) + end)
    return " and ".join(parts)


def name_of(target: Target) -> str:
    """Return the back end or the version, or nothing if it is unknown."""
    if target.backend in NAMES or not target.version:
        return NAMES.get(target.backend, "")
    has_tf_keras = Keras.TF_KERAS in target.keras and target.version >= FIRST_WITH_KERAS_3
    return "TensorFlow {}.{}".format(*target.version) + " with tf_keras" * has_tf_keras


def described(targets: Iterable[Target]) -> list[str]:
    """Return one line for each version or back end. There is one target for each file."""
    origins: dict[str, list[Origin]] = defaultdict(list)
    for target in targets:
        origins[name_of(target)].append(target.origin)
    unknown = origins.pop("", [])
    lines = []
    for name, found in sorted(origins.items()):
        first, *others = dict.fromkeys(found)
        more = f" and {counted(len(others), 'other place')}" if others else ""
        lines.append(f"Checked for {name}, {_whence(first)}{more}.")
    if unknown:
        lines.append(UNKNOWN.format(where=f" for {counted(len(unknown), 'file')}" if lines else ""))
    return lines


def _whence(origin: Origin) -> str:
    if origin.path is None:
        return "from the command line"
    return f"{'as installed in' if origin.is_installed else 'from'} {shown_path(origin.path)}"
