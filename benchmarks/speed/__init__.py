"""What the linter costs, as ratios of CPU time within one run."""
