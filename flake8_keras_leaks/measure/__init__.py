"""Runs a program and measures it: the flagged lines for `confirm`, and every loop for `watch`."""
