"""`keras-leaks confirm`: lints a program, runs it, and reports which findings really grow."""

from flake8_keras_leaks.cli.measuring import measuring_command

confirm = measuring_command(
    "confirm",
    "Run your program, and measure which findings really grow.",
    "Run SCRIPT, and measure the memory that each flagged loop and callback keeps on each pass.",
    by_finding=True,
)
