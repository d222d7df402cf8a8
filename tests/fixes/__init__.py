import pytest

pytest.register_assert_rewrite("tests.fixes.support")
