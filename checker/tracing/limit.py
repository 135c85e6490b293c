"""A limit on processor time, which every long loop of the search for the line looks at."""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


class Stop(BaseException):
    """Ends the code that is being watched. `except Exception` does not catch it."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Inside the block, `check_time` raises `Stop` once this thread has worked for `seconds`."""
    token = _deadline.set(time.thread_time() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_time() -> None:
    """Stop if the time is up."""
    if (deadline := _deadline.get()) < math.inf and time.thread_time() > deadline:
        raise Stop
