"""Shows the verdicts: as a table, as JSON or as a plot, and the progress while the program runs."""
