"""What `keras-leaks init` writes. Each edit only adds to a file, or replaces one value."""
