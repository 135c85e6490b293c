"""The gradient checker: is a backward pass right, and if not, what is the mistake?

To read it, start at `algorithm.py`, then `verdict.py` and `diagnoses.py`.
"""

from .exceptions import describe_exception
from .functions import check_backward, check_loss, check_network
from .reference import choose_upstreams, compare_gradients
from .report import Finding, Report

__all__ = [
    "Finding",
    "Report",
    "check_backward",
    "check_loss",
    "check_network",
    "choose_upstreams",
    "compare_gradients",
    "describe_exception",
]
