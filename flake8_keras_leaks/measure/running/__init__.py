"""Starts the program in its own interpreter, collects what it reports, and stops it if asked."""
