"""Works out what a module would do, without running it. See docs/maintainers/architecture.md."""
