"""Turns the engine's remedies into edits of the user's own text."""
