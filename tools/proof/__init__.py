"""Runs scripts on real TensorFlow and measures them, for the runtime tests and for the docs."""
