"""Turns the text of a module into the nodes that the interpreter walks."""
