"""The language server: diagnostics, hovers and quick fixes, for scripts and notebooks."""
