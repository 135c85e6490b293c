"""A polite time limit, which can say on which line the time ran out.

It counts processor time, so a busy machine costs the student nothing. Code can catch or switch off
this alarm. The limits that count are the system's and the parent's, which kill.
"""

import _thread
import contextlib
import signal
import threading
import time
from collections.abc import Iterator


class OutOfTime(BaseException):
    """Raised in the student's code. It is no Exception, so `except Exception` lets it pass."""


def _ring(*_: object) -> None:
    raise OutOfTime("it ran for too long")


def time_limit(seconds: float) -> contextlib.AbstractContextManager[None]:
    """Raise OutOfTime in the block after `seconds`. An enclosing limit goes on afterwards."""
    return _timer(seconds) if hasattr(signal, "setitimer") else _watching_thread(seconds)


@contextlib.contextmanager
def _timer(seconds: float) -> Iterator[None]:
    signal.signal(signal.SIGPROF, _ring)
    start = time.process_time()
    enclosing, _ = signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        left = max(enclosing - (time.process_time() - start), 1e-3) if enclosing else 0
        signal.setitimer(signal.ITIMER_PROF, left)


@contextlib.contextmanager
def _watching_thread(seconds: float) -> Iterator[None]:
    """Windows has no timer of processor time."""
    deadline, has_ended = time.process_time() + seconds, threading.Event()

    def watch() -> None:
        while not has_ended.wait(0.02):
            if time.process_time() > deadline:
                _thread.interrupt_main()
                return

    signal.signal(signal.SIGINT, _ring)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()
