"""A polite time limit, which can say on which line the time ran out.

Code can catch or switch off this alarm. The limit that counts is the parent's, which kills.
"""

import contextlib
import signal
import time
from collections.abc import Iterator


class OutOfTime(BaseException):
    """Raised in the student's code. It is no Exception, so `except Exception` lets it pass."""


def _ring(*_: object) -> None:
    raise OutOfTime("it ran for too long")


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime in the block after `seconds`. An enclosing limit goes on afterwards."""
    if not hasattr(signal, "setitimer"):  # Windows
        yield
        return
    signal.signal(signal.SIGALRM, _ring)
    start = time.monotonic()
    enclosing, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        left = max(enclosing - (time.monotonic() - start), 1e-3) if enclosing else 0
        signal.setitimer(signal.ITIMER_REAL, left)
