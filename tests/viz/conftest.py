"""Each test that asks for a browser runs in Chromium and in Firefox."""

import pytest
from browsers import PROGRAMS, Browser


@pytest.fixture(scope="session", params=PROGRAMS)
def running_browser(request, tmp_path_factory):
    browser = Browser(request.param, tmp_path_factory.mktemp("pages"))
    yield browser
    browser.quit()


@pytest.fixture
def browser(running_browser):
    yield running_browser
    assert not running_browser.faults()
