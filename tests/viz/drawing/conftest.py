"""Pictures must come out with the system's Graphviz, and on a machine that has none."""

import pytest


@pytest.fixture(params=["as installed", "no system Graphviz"])
def either_graphviz(request, monkeypatch):
    if request.param == "no system Graphviz":
        pytest.importorskip("pygraphviz")
        monkeypatch.setenv("PATH", "")
