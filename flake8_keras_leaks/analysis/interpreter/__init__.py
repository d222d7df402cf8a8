"""Works out what a module would do, without running it. See docs/architecture.md."""
