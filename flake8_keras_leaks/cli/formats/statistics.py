"""What `--statistics` prints in place of the findings: how many each rule has, most first."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from flake8_keras_leaks.rules import all_rules
from flake8_keras_leaks.workspace.diagnostics import Diagnostic


def write(diagnostics: Sequence[Diagnostic], out: TextIO, as_json: bool) -> None:
    names = {code: rule.name for code, rule in all_rules().items()}
    counts = Counter(sorted(each.code for each in diagnostics)).most_common()
    fixable = Counter(each.code for each in diagnostics if each.fix)
    if as_json:
        rows = [{"code": c, "name": names[c], "count": n, "fixable": fixable[c]} for c, n in counts]
        print(json.dumps(rows, indent=2), file=out)
    else:
        for code, count in counts:
            note = f" ({fixable[code]:,} with a fix)" if fixable[code] else ""
            print(f"{count:>{len(str(counts[0][1]))}}  {code}  {names[code]}{note}", file=out)
    out.flush()
