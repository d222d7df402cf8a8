from tests.cli.support import project  # noqa: F401
