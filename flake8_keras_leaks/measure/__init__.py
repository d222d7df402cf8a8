"""Runs a program and measures it. One sampler and one judge serve every front end."""
