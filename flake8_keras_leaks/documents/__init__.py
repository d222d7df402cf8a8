"""Users' scripts and notebooks: their text, cells, positions, `# noqa` comments and edits."""
