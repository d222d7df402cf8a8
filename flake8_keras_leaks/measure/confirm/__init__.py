"""Measures the flagged lines of a program, and gives each finding a verdict."""
