"""The project that a file belongs to: its root, settings, sources and import paths."""
