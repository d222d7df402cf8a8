"""What the workspace raises when the user has to mend something first."""


class WorkspaceError(Exception):
    """The message is for the user, and names the cause."""
