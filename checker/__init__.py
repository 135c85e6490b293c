"""The gradient checker: is a backward pass right, and if not, what is the mistake?

To read it, start at `algorithm.py`, then `numerics/verdict.py` and `diagnoses/mistakes.py`.
"""

from .adapters.functions import check_backward, check_loss, check_network
from .adapters.layers import check_layer
from .adapters.reference import choose_upstreams, compare_gradients
from .adapters.scalar_engines import check_value
from .adapters.tensors import gradcheck
from .algorithm import EXAMINER
from .exceptions import failing_line
from .report import Finding, Report
from .training.function import check_training
from .training.script import check_cells, check_script

__all__ = [
    "EXAMINER",
    "Finding",
    "Report",
    "check_backward",
    "check_cells",
    "check_layer",
    "check_loss",
    "check_network",
    "check_script",
    "check_training",
    "check_value",
    "choose_upstreams",
    "compare_gradients",
    "failing_line",
    "gradcheck",
]
