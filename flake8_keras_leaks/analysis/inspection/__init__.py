"""Questions about a program's text that must be answered for every path, to advise or to fix.

The interpreter stays quiet when it is unsure, so it can show that a program leaks, but never that
an edit is harmless. These modules err the other way: what they cannot follow is not proved.
"""
