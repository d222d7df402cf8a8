"""`keras-leaks confirm`: run a program and measure the lines that the linter flags."""
