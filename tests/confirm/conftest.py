from textwrap import dedent

import pytest

from tests.cli.support import project  # noqa: F401

from .support import measure


@pytest.fixture
def run(tmp_path):
    def run(source, **options):
        return measure(tmp_path, "from helpers import *" + dedent(source), **options)

    return run
