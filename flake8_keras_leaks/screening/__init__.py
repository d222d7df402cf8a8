"""Decides from text alone, before any parsing, which code is worth analysing.

A wrong yes costs time, and a wrong no misses a leak. Neither can raise a false alarm by itself.
"""
