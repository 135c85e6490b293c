"""An array's extremes as Python numbers, for checks that run at every step.

On a small array `max` spends its time setting up a general reduction, and `argmax` does not. Both
treat NaN alike: it wins, and then fails every comparison.
"""

from .arrays import SMALL, Array


def highest(a: Array) -> float:
    """The largest entry of an array that is not empty."""
    return a.item(a.argmax()) if a.size <= SMALL else a.max()


def lowest(a: Array) -> float:
    """The smallest entry of an array that is not empty."""
    return a.item(a.argmin()) if a.size <= SMALL else a.min()
