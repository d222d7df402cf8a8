"""Every Python that the measured program starts runs this first, and so joins the measurement.

That may be any version of Python, so the syntax here is plain.
"""

import os
import sys

_folder = os.path.dirname(__file__)
_plan = os.environ.get("KERAS_LEAKS_PLAN", "")
sys.path[:] = [entry for entry in sys.path if entry != _folder]

if sys.version_info[:2] >= (3, 8) and os.path.exists(_plan):
    _start = os.path.join(os.path.dirname(_folder), "start.py")
    _names = {"__file__": _start, "__name__": "start"}
    with open(_start, "rb") as _file:
        exec(compile(_file.read(), _start, "exec"), _names)
    _names["start"]("join", _plan)  # type: ignore[operator]

# This file has hidden the interpreter's own sitecustomize, if there is one. Python takes the
# ImportError for a sign that there is none.
_this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
