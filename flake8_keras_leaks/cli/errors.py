"""The exit status 2."""

import click


class Failure(click.ClickException):
    """Something that the user has to mend before the command can do its job."""

    exit_code = 2
