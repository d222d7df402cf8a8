"""Turns samples into a verdict, a line and a cause for everything that repeats."""
