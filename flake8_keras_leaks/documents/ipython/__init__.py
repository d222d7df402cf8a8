"""Reads IPython's syntax as Python, and remembers where each piece stands in the user's text.

IPython's own transformer keeps no positions, hides timed code in strings, and takes quadratic time.
The tests compare this package with it.
"""
