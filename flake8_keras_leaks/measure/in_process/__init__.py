"""Measures code in a process that is already running: a test's, or a notebook's kernel."""
