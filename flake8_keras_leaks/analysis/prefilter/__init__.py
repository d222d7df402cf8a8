"""Chooses where the walk starts, and nothing else.

It follows names alone, and takes every call to reach all that it could. A function is left out only
if no rule could have a finding in anything that it leads to. A file with nothing left is not
walked, and libcst is not imported for it.
"""
