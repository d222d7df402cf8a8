"""Decides from text alone, before any parsing, which code is worth analysing.

It may say yes wrongly, which costs time. It must not say no wrongly.
"""
