"""Real PyTorch objects, for `viz` and the checker. It is imported only when one is passed."""

from .gradients import follow, last_pass, pass_from, watched
from .graph import ours
from .shadows import node_of
from .tensors import to_array
from .watching import watch

__all__ = [
    "follow",
    "last_pass",
    "node_of",
    "ours",
    "pass_from",
    "to_array",
    "watch",
    "watched",
]
