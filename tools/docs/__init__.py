"""Makes the generated pages under docs/ from the rules and the recorded figures."""
