"""Evaluates the nodes of a program. These modules import each other, as evaluation recurses."""
