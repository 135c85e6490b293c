"""PyTorch's own operator samples: each call agrees, or is refused with one of our errors."""

from collections import defaultdict

import pytest
from operator_samples import calls, verdict

AGREEING = 13_647  # with the PyTorch that pyproject.toml pins. Raise it when more calls agree.


@pytest.mark.filterwarnings("ignore")
def test_no_sample_is_wrong_or_crashes(torch):
    found = defaultdict(list)
    for call in calls(torch):
        kind, details = verdict(call)
        found[kind].append(f"{call}: {details}" if details else call.path)
    print({kind: len(entries) for kind, entries in found.items()})
    faults = found["wrong"] + found["crashes"]
    assert not faults, "\n".join(faults[:30])
    assert len(found["agrees"]) >= AGREEING
