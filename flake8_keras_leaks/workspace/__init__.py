"""What the front ends share: how a project's findings are selected, accepted and fixed."""
