"""Turns the text of one file into findings. `engine.py` is the way in."""
