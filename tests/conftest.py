"""What all tests share: seeded Hypothesis, PyTorch as an oracle, and no silent skips in CI."""

import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def torch():
    """PyTorch, the oracle. A test that asks for it is skipped where it is not installed."""
    module = pytest.importorskip("torch")
    module.set_num_threads(1)
    return module


def skip_becomes_failure(report):
    """CI installs every optional tool, so there a skipped test is a check that did not run."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CHALKGRAD_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, though CHALKGRAD_NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skip_becomes_failure((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skip_becomes_failure((yield))
