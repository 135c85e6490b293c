"""The gradient checker: is a backward pass right, and if not, what is the mistake?

To read it, start at `algorithm.py`, then `verdict.py` and `diagnoses.py`.
"""

from .functions import check_backward, check_loss, check_network
from .layers import check_layer
from .reference import choose_upstreams, compare_gradients
from .report import Finding, Report
from .tensors import gradcheck
from .values import check_value

__all__ = [
    "Finding",
    "Report",
    "check_backward",
    "check_layer",
    "check_loss",
    "check_network",
    "check_value",
    "choose_upstreams",
    "compare_gradients",
    "gradcheck",
]
