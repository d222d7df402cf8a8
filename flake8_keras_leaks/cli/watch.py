"""`keras-leaks watch`: runs a program, and names the lines that keep memory, flagged or not."""

from flake8_keras_leaks.cli.measuring import measuring_command

watch = measuring_command(
    "watch",
    "Run your program, and name the lines that keep memory.",
    "Run SCRIPT, measure every loop and handler that repeats, and say why those that grow do.",
    by_finding=False,
)
