import pytest

from chalkgrad.checker import algorithm


@pytest.fixture(autouse=True)
def no_line_where_only_the_numbers_are_tested(request, monkeypatch):
    """These files fail hundreds of checks on purpose, and the search for the line takes time."""
    if request.path.name in ("test_numerics.py", "test_diagnoses.py"):
        monkeypatch.setattr(algorithm, "with_line", lambda report, *_: report)
