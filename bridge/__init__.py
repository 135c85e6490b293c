"""Real PyTorch objects, for `viz` and the checker. It is imported only when one is passed."""

from .gradients import follow, last_pass, pass_from, watched
from .graph import ours
from .passes import Pass
from .shadows import node_of
from .tensors import to_array, to_torch
from .watching import watch

__all__ = [
    "Pass",
    "follow",
    "last_pass",
    "node_of",
    "ours",
    "pass_from",
    "to_array",
    "to_torch",
    "watch",
    "watched",
]
